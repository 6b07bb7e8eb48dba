"""The folders that Harbor and BenchFlow leave for each trial."""
