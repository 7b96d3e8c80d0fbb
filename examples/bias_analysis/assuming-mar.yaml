# The three quick methods, which assume the outcome is missing at random, at the paper's size.
extends: study.yaml
title: Methods that assume missing at random
replicates: 30

analyses:
  mi: {imputations: 5}
  narfcs very informative: null
  narfcs informative: null
  narfcs vague: null
  sm very informative: null
  sm informative: null
  sm vague: null

scenarios: {generator: {pattern mixture: null}}
