"""A problem, its penalties and its solution."""
