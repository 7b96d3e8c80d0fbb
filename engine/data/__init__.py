"""From a data file to typed columns, model matrices and a sampling design."""
