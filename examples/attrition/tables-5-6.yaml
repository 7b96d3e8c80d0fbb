# Tables 5 and 6 of Cai et al., with the calibrated coefficients of mar.yaml.
extends: mar.yaml
title: Cai et al., Tables 5 and 6

scenarios:
  model:
    difference: {}
    rate:
      models: {model: {formula: rate ~ x1 + x5 + y1}}
      analyses: {mi: {imputers: {rate: normal, change: null, x6: null}}}
  mechanism:
    MCAR: {missing: {attrition: {logit: null, probability: 0.3}}}
    MAR: {}
    MNAR: {missing: {attrition: {logit: 1.7 - 0.1 * age + 0.1 * s1 - s2 + 0.2 * s3 + 0.05 * (y1 + change)}}}
  specification:
    under:
      analyses:
        ipw: {predictors: x2 + x8}
        nrcw: {cells: [x8, x2]}
        mi: {auxiliary: x2 + x8}
        fiml: {auxiliary: x2 + x8}
    correct: {}
    over:
      analyses:
        ipw: {predictors: x2 + x8 + age + stratum + surname}
        nrcw: {cells: [age_band, stratum, x8, x2, surname]}
        mi: {auxiliary: x2 + x8 + age + stratum + surname + old + old:x5 + stratum:x2}
        fiml: {auxiliary: x2 + x8 + age + stratum + surname + old + old:x5 + stratum:x2}
