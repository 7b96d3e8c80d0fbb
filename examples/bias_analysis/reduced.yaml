# The whole comparison on the paper's 100,000 rows, cut down for one small machine: few steps, draws and replicates.
extends: study.yaml
title: Bias analyses for an outcome missing not at random, reduced
replicates: 4

analyses:
  mi: {imputations: 5}
  narfcs very informative: {steps: 100}
  narfcs informative: {steps: 100}
  narfcs vague: {steps: 100}
  sm very informative: {chains: 2, draws: 500, max_draws: 2000}
  sm informative: {chains: 2, draws: 500, max_draws: 2000}
  sm vague: {chains: 2, draws: 500, max_draws: 2000}
