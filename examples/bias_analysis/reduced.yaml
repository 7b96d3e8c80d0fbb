# The whole comparison, cut down for one small machine: a fifth of the rows, and few steps, draws and replicates.
extends: study.yaml
title: Bias analyses for an outcome missing not at random, reduced
rows: 20000
replicates: 40

analyses:
  mi: {imputations: 10}
  narfcs very informative: {steps: 100}
  narfcs informative: {steps: 100}
  narfcs vague: {steps: 100}
  sm very informative: {chains: 2, draws: 300}
  sm informative: {chains: 2, draws: 300}
  sm vague: {chains: 2, draws: 300}
