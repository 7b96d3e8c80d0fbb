"""Everything that can be seen to be wrong with a plan before there are data. No numeric library."""
