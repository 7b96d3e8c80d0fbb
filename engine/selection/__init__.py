"""The `select` option, which lets the data choose terms or cut points."""
