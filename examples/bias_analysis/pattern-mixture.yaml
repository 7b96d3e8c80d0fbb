# The second generator: whether y is seen comes first, and y follows it. The values are ours, from fitting these
# regressions to 4,000,000 rows of selection.yaml with the effect ln 3. The coefficient of `seen` is minus narfcs's delta.
extends: selection.yaml
title: Bias analyses under a pattern-mixture generator

parameters: null
truth: null
scenarios: null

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
