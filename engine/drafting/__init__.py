"""Draft a first plan from a data file."""
