"""Worked examples; `prespec example NAME` writes one out."""
