"""Plan, schedule, run and verify trials."""
