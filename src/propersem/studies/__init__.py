"""Simulated data, Monte Carlo studies and the bootstrap."""
