"""The plan format: pydantic models, YAML with positions and the expression grammar. No numeric library."""
