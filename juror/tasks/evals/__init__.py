"""Turn the test cases that skill authors write, in any of their forms, into tasks."""
