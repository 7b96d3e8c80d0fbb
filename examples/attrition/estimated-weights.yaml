# Estimating the response weights makes a mean more precise. Do the standard errors know it?
prespec: 1
title: Standard errors for estimated weights
replicates: 2000

groups: {stratum: {levels: [north, south]}, school: 25}
rows: 1000
variables:
  weight: {type: continuous, mean: 1 + (stratum == "north"), sd: 0.4, distribution: gamma}
  band: {type: ordinal, levels: [low, middle, high]}
  x: {type: continuous}
  y: {type: continuous, mean: 2 * (band == "middle") + 4 * (band == "high") + 0.5 * x, effects: {school: 0.2}}
missing:
  y: {share: 0.4, logit: 0.7 * (band == "middle") + 1.4 * (band == "high")}
design: {weights: weight, strata: stratum, cluster: school}

models:
  mean: {formula: y ~ 1, family: linear}
truth:
  mean: {Intercept: 2}

analyses:
  cc: {method: cc}
  ipw fixed: {method: ipw, predictors: band + x, variance: fixed}
  ipw estimated: {method: ipw, predictors: band + x}
  nrcw fixed: {method: nrcw, cells: band, variance: fixed}
  nrcw estimated: {method: nrcw, cells: band}
