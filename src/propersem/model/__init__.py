"""Statements and options into a parameter table and RAM arrays."""
