"""Structural equation models whose fits are always proper."""
