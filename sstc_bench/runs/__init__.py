"""Plan, execute, score and store runs."""
