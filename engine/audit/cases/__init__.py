"""The cases of `prespec validate-install`: plans, data, and the values that reference.R computed in R."""
