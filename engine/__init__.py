"""Everything between a checked plan and its results, apart from the methods themselves."""
