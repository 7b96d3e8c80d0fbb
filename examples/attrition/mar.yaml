# One scenario of the attrition study of Cai et al.: the difference model, attrition at random, and every
# method given the right variables. The other studies in this folder extend this file.
prespec: 1
title: Attrition at random in a three-stage survey
seed: 2027
replicates: 1000

# These four are CALIBRATED: fitted afterwards so that the population gives the "True" columns of the
# paper's tables. They are not the authors' values; published.yaml has those. All else is as published.
parameters: {change_x5: -1.06, change_old_x5: 1.66, w_change_x10: 2.2, w_change_old_x10: -0.6}

# The population: about 180,000 people, in households, by type of surname, in block groups, in strata.
groups:
  stratum: {levels: [one, two, three, four]}
  block: 58 * s1 + 21 * s2 + 130 * s3 + 167 * s4
  surname: {levels: [hispanic, other]}
  household: round((1 + round(dwellings)) * eligible)
group_size: 1 + housemates

variables:
  s1: {type: binary, per: stratum, derive: stratum == "one"}
  s2: {type: binary, per: stratum, derive: stratum == "two"}
  s3: {type: binary, per: stratum, derive: stratum == "three"}
  s4: {type: binary, per: stratum, derive: stratum == "four"}
  dwellings: {type: continuous, per: block, distribution: gamma, mean: 450, sd: 450}
  eligible:
    type: continuous
    per: surname
    derive: >-
      if_else(surname == "hispanic", 0.2 * s1 + 0.2125 * s2 + 0.2975 * s3 + 0.2975 * s4,
                                     0.15 * s1 + 0.225 * s2 + 0.26 * s3 + 0.2925 * s4)
  housemates: {type: count, per: household, mean: 1}

  age: {type: continuous, mean: 40, sd: 15, range: [18, 74]}
  old: {type: binary, derive: age >= 45}
  age_band:
    type: ordinal
    levels: [18-24, 25-34, 35-44, 45-54, 55-64, 65-74]
    derive: cut(age, [25, 35, 45, 55, 65])
  x1: {type: binary, probability: 0.5}
  x2: {type: binary, probability: 0.67}
  x3: {type: binary, probability: 0.2}
  x4: {type: binary, probability: 0.2}
  x5: {type: continuous, mean: 2, sd: sqrt(6.5), range: [0, 24]}
  x6: {type: continuous, mean: 6, sd: 0.5, range: [3, 9], label: Years between visits}
  x7: {type: binary, probability: 0.5}
  x8: {type: binary, probability: 0.3}
  x9: {type: binary, probability: 0.25}
  x10: {type: continuous, mean: 4.5, sd: sqrt(0.17), range: [0, 99]}

  y1:
    type: continuous
    mean: >-
      30 - x1 - 0.7 * x2 - x3 + 2 * x4 - 0.8 * x5 + 0.03 * age + 0.4 * s1 - 0.04 * s2 - 1.5 * s3
      + x2 * (1.7 * s1 + 0.7 * s2 - 0.6 * s3) + 1.8 * old * x5
    sd: sqrt(32)
    effects: {household: 2.6458}
  change:
    type: continuous
    label: y2 - y1
    mean: >-
      8 + 4 * x1 + 0.1 * x2 - 7.5 * x3 - 6 * x4 + change_x5 * x5 - 0.1 * age + 7 * s1 - 0.02 * s2 + s3
      + x6 * (-0.05 - 0.7 * x1 - 0.02 * x2 + x3 + x4 + 0.1 * x5 + 0.01 * age - s1 + 0.1 * s2 - 0.1 * s3)
      - 0.2 * y1 + x2 * (s1 - 0.3 * s3) + change_old_x5 * old * x5
    sd: 3
    effects: {block: 0.4472, household: 0.5477}
  rate: {type: continuous, mean: change / x6, sd: 0}   # as if measured, so that it is imputed directly

  w1:
    type: continuous
    mean: >-
      150 - 0.17 * x7 - 2.95 * x8 + 4.87 * x9 - 4 * x10 - 0.85 * age + 2.37 * s1 - 6.38 * s2 - 2.58 * s3
      + x7 * (-s1 + 1.2 * s2 + 0.2 * s3) + 2.5 * old * x10
    sd: sqrt(120)
    effects: {block: 1.7321, household: 5.4772}
  w2:
    type: continuous
    mean: >-
      w1 + 19 + 9.3 * x7 - 7.53 * x8 + 9.46 * x9 + w_change_x10 * x10 + 0.04 * age - 6.87 * s1 + 10.5 * s2 - 3.19 * s3
      + x6 * (7 - 1.67 * x7 + 0.95 * x8 - 2.05 * x9 - 0.26 * x10 - 0.07 * age + 1.36 * s1 - 1.98 * s2 + 0.68 * s3)
      - 0.4 * w1 + x7 * (-3.1 * s1 + 1.7 * s2 + 0.7 * s3) + w_change_old_x10 * old * x10
    sd: sqrt(90)
    effects: {block: 1.7321, household: 5.4772}
  z1: {type: binary, derive: w1 < 90}
  z2: {type: binary, probability: w2 < 90}

# About 3,800 people. The analyses use the weights, the strata, and block groups as clusters.
sampling:
  - {units: block, strata: stratum, probability: 0.25 * (s1 + s2) + 0.6 * (s3 + s4), nominal: true}
  - units: household
    strata: surname
    probability: >-
      if_else(surname == "hispanic", 0.18 * s1 + 0.225 * s2 + 0.14 * s3 + 0.14 * s4,
                                     0.025 * s1 + 0.0175 * s2 + 0.035 * s3 + 0.04 * s4)
    nominal: true
  - {strata: old, pooled: true, probability: "if_else(old, 0.55, 0.3575)", nominal: true}

# About 30% do not return for the second visit.
missing:
  attrition:
    variables: [x6, change, rate, w2, z2]
    logit: 2.9 - 0.1 * age + 0.25 * s1 - 0.5 * s2 + s3 + 0.2 * x2 - 0.5 * x8

models:
  model: {formula: change ~ x1 + x5 + x6 + y1, family: linear}

# The settings are the paper's, not prespec's defaults.
analyses:
  cc: {method: cc}
  ipw: {method: ipw, predictors: x2 + x8 + age + stratum, variance: fixed}
  nrcw: {method: nrcw, cells: [age_band, stratum, x8, x2], min_respondents: 1, variance: fixed}
  mi:
    method: mi
    auxiliary: x2 + x8 + age + stratum + old + old:x5 + stratum:x2
    imputations: 5
    iterations: 5
    imputers: {change: normal, x6: normal}
    design_predictors: false
    cluster_effects: false
    screen: off
  fiml:
    method: fiml
    auxiliary: x2 + x8 + age + stratum + old + old:x5 + stratum:x2
    screen: off
