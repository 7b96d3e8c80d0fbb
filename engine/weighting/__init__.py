"""What the weighting methods share: options, the rows that stand for others, estimation and report tables."""
