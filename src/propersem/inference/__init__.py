"""Standard errors, tests, fit measures and diagnosis."""
