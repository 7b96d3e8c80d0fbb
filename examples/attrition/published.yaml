# The PUBLISHED coefficients, under attrition at random. They give the pattern of the paper's tables, but not their
# "True" columns.
extends: mar.yaml
title: Cai et al., with the published coefficients

parameters: {change_x5: -0.9, change_old_x5: 1.3, w_change_x10: 2.6, w_change_old_x10: -1.6}

analyses: {nrcw: null, mi: null, fiml: null}

scenarios:
  model:
    difference: {}
    rate:
      models: {model: {formula: rate ~ x1 + x5 + y1}}
    logistic:
      models: {model: {formula: z2 ~ x7 + x6 + y1, family: logistic, domain: not z1}}
    poisson:
      models: {model: {formula: z2 ~ x8 + x5, family: poisson, offset: log(x6), domain: not z1}}
