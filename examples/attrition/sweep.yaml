# From 2% to 20% attrition at random, with the calibrated coefficients of mar.yaml. The intercept is solved for.
extends: mar.yaml
title: How much attrition matters
replicates: 500

scenarios:
  attrition:
    2%: {missing: {attrition: {share: 0.02}}}
    5%: {missing: {attrition: {share: 0.05}}}
    10%: {missing: {attrition: {share: 0.1}}}
    20%: {missing: {attrition: {share: 0.2}}}
