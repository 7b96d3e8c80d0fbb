# The simulation study of Kawabata et al., with the values in the authors' programs for their selection-model generator:
# 95% lack the outcome y, and whether it is seen depends strongly on y itself. At this size it needs a cluster.
prespec: 1
title: Bias analyses for an outcome missing not at random
seed: 2024
replicates: 1000
rows: 100000

parameters: {effect: 1.0986122886681098, y_intercept: -3.5, seen_intercept: -6.3, linked: 1}

variables:
  z1: {type: binary, probability: 0.457}
  z2: {type: continuous, mean: -0.021 + 0.046 * z1}
  z3: {type: binary, logit: -0.795 + 0.14 * z1 - 0.272 * z2}
  w: {type: binary, logit: -2.221 + 0.406 * z1 - 0.303 * z2 - 0.6 * z3}
  x: {type: continuous, mean: 0.018 + 0.168 * z1 + 0.024 * z2 - 0.26 * z3 - 0.123 * w, sd: 0.987}
  y: {type: binary, logit: y_intercept + 0.311 * z1 + 0.043 * z2 - 0.318 * z3 + 0.213 * w + effect * x}
  a1:
    type: binary
    logit: -1.186 + 0.069 * z1 + 0.131 * z2 - 0.091 * z3 + 0.413 * w + 0.188 * x + linked * 1.618 * y
  a2:
    type: binary
    logit: -3.097 + 0.617 * z1 + 0.426 * z2 - 0.257 * z3 + 0.331 * w + 0.756 * x + linked * 1.228 * y + 0.497 * a1
  d:
    type: binary
    logit: >-
      -0.895 + 0.349 * z1 + 0.649 * z2 - 0.2 * z3 + 0.094 * w + 0.527 * x + linked * 1.011 * y + 0.38 * a1 + 1.374 * a2
  seen: {type: binary, logit: seen_intercept + 0.013 * x + 7.849 * y + 0.991 * a1 + 0.519 * a2 + 0.441 * d}

missing:
  y: {probability: not seen}
  x: {logit: -3.2 + 0.233 * z1 - 0.057 * z2 - 0.133 * z3 + 0.363 * a1 + 0.763 * a2}
  w: {logit: -2.9 + 0.072 * z1 + 0.232 * z2 - 0.774 * z3 + 0.169 * a1 + 0.417 * a2}
  d: {logit: -2.953 - 0.059 * z1 - 0.029 * z2 - 0.19 * z3 + 0.13 * a1 + 0.192 * a2}

models:
  infection: {formula: y ~ x + z1 + z2 + z3 + w, family: logistic}
truth:
  infection: {x: 1.0986122886681098}

analyses:
  cc: {method: cc}
  ipw: {method: ipw, predictors: x + a1 + a2 + d, stabilize: x, incomplete_predictors: drop, variance: fixed}
  mi: {method: mi, auxiliary: a1 + a2 + d, imputations: 50, imputers: {x: normal}, screen: off}
  narfcs very informative:
    method: narfcs
    auxiliary: a1 + a2 + d
    imputers: {x: normal}
    screen: off
    delta: {y: {normal: {mean: -7.85, sd: 1}}}
  narfcs informative:
    method: narfcs
    auxiliary: a1 + a2 + d
    imputers: {x: normal}
    screen: off
    delta: {y: {normal: {mean: -7.85, sd: 2}}}
  narfcs vague:
    method: narfcs
    auxiliary: a1 + a2 + d
    imputers: {x: normal}
    screen: off
    delta: {y: {normal: {mean: 0, sd: 10}}}
  sm very informative:
    method: sm
    auxiliary: [a1, a2, d]
    order: [w, x]
    response: x + a1 + a2 + d
    delta: {y: {normal: {mean: 7.849, sd: 1}}}
  sm informative:
    method: sm
    auxiliary: [a1, a2, d]
    order: [w, x]
    response: x + a1 + a2 + d
    delta: {y: {normal: {mean: 7.849, sd: 2}}}
  sm vague:
    method: sm
    auxiliary: [a1, a2, d]
    order: [w, x]
    response: x + a1 + a2 + d
    delta: {y: {normal: {mean: 0, sd: 10}}}

scenarios:
  generator:
    ln 3: {}
    zero:
      parameters: {effect: 0, y_intercept: -3, seen_intercept: -6, linked: 0}
      truth: {infection: {x: 0}}
    # Whether y is seen comes first, and y follows it. The values are ours, from fitting these regressions to
    # 4,000,000 rows of the first scenario. The coefficient of `seen` is minus narfcs's delta.
    pattern mixture:
      truth: null
      variables:
        seen:
          logit: -3.466 + 0.308 * z1 + 0.057 * z2 - 0.299 * z3 + 0.233 * w + 1.040 * x
        a1:
          logit: -1.182 + 0.066 * z1 + 0.131 * z2 - 0.097 * z3 + 0.411 * w + 0.191 * x + 1.653 * seen
        a2:
          logit: -3.095 + 0.613 * z1 + 0.425 * z2 - 0.257 * z3 + 0.327 * w + 0.762 * x + 1.235 * seen + 0.492 * a1
        d:
          logit: >-
            -0.895 + 0.349 * z1 + 0.645 * z2 - 0.200 * z3 + 0.094 * w + 0.528 * x + 1.007 * seen + 0.376 * a1 + 1.369 * a2
        y:
          logit: >-
            -6.419 + 0.098 * z1 - 0.197 * z2 - 0.205 * z3 + 0.002 * w + 0.787 * x + 7.840 * seen + 0.542 * a1 + 0.507 * a2
            + 0.626 * d
