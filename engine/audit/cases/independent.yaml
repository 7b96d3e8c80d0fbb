prespec: 1
title: The same rows, taken as independent
data: {path: sample.csv}
variables:
  female: {type: binary}
  region: {type: categorical, levels: [south, north, east]}
  x: {type: continuous}
  aux: {type: continuous}
  y: {type: continuous}
  event: {type: binary}
models:
  slope: {formula: y ~ x + female, family: linear}
  mean: {formula: y ~ female + region, family: linear}
  odds: {formula: event ~ female, family: logistic}
analyses:
  complete: {method: cc, model: slope}
  filled: {method: fill, model: odds, values: {event: 1}}
  likelihood: {method: fiml, model: slope, screen: off}
  imputed: {method: mi, model: slope, auxiliary: aux, imputers: {y: normal, x: normal}, imputations: 200, screen: off}
  shifted: {method: narfcs, model: mean, auxiliary: aux, delta: {y: {fixed: -3}}, imputations: 200, screen: off}
  selection: {method: sm, model: odds, delta: {event: {fixed: -1}}}
  classes: {method: lca, items: [q1, q2, q3, q4, q5, q6, q7, q8], classes: {from: 2, to: 2}}
