# The imputation model has the right variables, but not their interactions. Does `screen` find what it lacks?
extends: mar.yaml
title: Screening the imputation model
replicates: 300

analyses:
  ipw: null
  nrcw: null
  mi: {auxiliary: x2 + x8 + age + stratum}
  fiml: {auxiliary: x2 + x8 + age + stratum}
  mi screened:
    method: mi
    auxiliary: x2 + x8 + age + stratum
    imputations: 5
    iterations: 5
    imputers: {change: normal, x6: normal}
    design_predictors: false
    cluster_effects: false
  fiml screened: {method: fiml, auxiliary: x2 + x8 + age + stratum}
