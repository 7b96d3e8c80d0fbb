"""Pre-specified missing-data analyses from one YAML plan."""
