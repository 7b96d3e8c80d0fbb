prespec: 1
title: A stratified cluster sample
data: {path: sample.csv}
variables:
  female: {type: binary}
  age: {type: continuous}
  region: {type: categorical, levels: [south, north, east]}
  aux: {type: continuous}
  y: {type: continuous}
  event: {type: binary}
design: {weights: weight, strata: stratum, cluster: psu}
models:
  mean: {formula: y ~ female + region, family: linear}
  odds: {formula: event ~ female + aux, family: logistic, domain: age >= 40}
  risk: {formula: event ~ female, family: poisson}
analyses:
  linear: {method: cc, model: mean}
  logistic_domain: {method: cc, model: odds}
  poisson: {method: cc, model: risk}
  weighted: {method: ipw, model: mean, predictors: female + aux, variance: fixed}
  cells: {method: nrcw, model: mean, cells: [female, region], variance: fixed}
