# 35% miss the second visit, and a quarter of those who come leave out one item.
prespec: 1
title: Imputation for items with weighting for attrition
replicates: 1000
rows: 800

variables:
  frail: {type: continuous}
  came: {type: binary, logit: -0.7 * frail, share: 0.65}
  x: {type: continuous, mean: 0.5 * frail}
  y: {type: continuous, mean: x + frail}
missing:
  attrition: {variables: [x, y], probability: not came}
  x: {logit: 0.5 * y, share: 0.25}

models:
  slope: {formula: y ~ x, family: linear}
truth:
  slope: {Intercept: 0, x: 1.4}

analyses:
  cc: {method: cc}
  ipw: {method: ipw, predictors: frail}
  mi with weighting:
    method: mi
    auxiliary: frail
    imputations: 10
    attrition: {responded: came, predictors: frail}
