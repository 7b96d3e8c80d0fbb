"""Sizes past which an input is refused at once, each far above real use; and the size of a figure."""

PLAN_BYTES = 1_000_000
PLAN_NESTING = 20
EXPRESSION_CHARACTERS = 20_000
EXPRESSION_NESTING = 50
ENTRIES = 500
MODEL_COLUMNS = 2_000
MATRIX_CELLS = 1_000_000_000
LEVELS = 1_000
DRAWS = 1_000_000
PANELS = 6
"""Of one figure. Further ones are left undrawn, and the caption says so."""
