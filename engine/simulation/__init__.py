"""Generated data, and simulation studies of a plan's analyses."""
