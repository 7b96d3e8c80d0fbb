"""The content of results.json: everything that the report is built from."""

RESULTS_FORMAT = 1
ZERO_WEIGHT = "Zero weight"
"""The reason that is given for leaving out rows without weight."""
