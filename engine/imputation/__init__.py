"""What the imputation methods share on the plan's side: options, the problem they pose, and their report."""
