"""What the missingness graph implies for each analysis. Nothing here imports a numeric library."""
