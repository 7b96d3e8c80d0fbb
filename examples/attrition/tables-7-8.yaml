# Tables 7 and 8 of Cai et al., with the calibrated coefficients of mar.yaml. FIML fits linear models only.
extends: mar.yaml
title: Cai et al., Tables 7 and 8

analyses:
  mi: {auxiliary: x2 + x8 + age + stratum, imputers: {z2: logistic, change: null}}
  fiml: null

scenarios:
  model:
    logistic:
      models: {model: {formula: z2 ~ x7 + x6 + y1, family: logistic, domain: not z1}}
    poisson:
      models: {model: {formula: z2 ~ x8 + x5, family: poisson, offset: log(x6), domain: not z1}}
      analyses: {mi: {design_predictors: true, compatible: false}}
  mechanism:
    MCAR: {missing: {attrition: {logit: null, probability: 0.3}}}
    MAR: {}
    MNAR: {missing: {attrition: {logit: -1 + 0.1 * age + 0.8 * s1 - 0.1 * s2 + s3 - 0.05 * w2}}}
  specification:
    under:
      analyses:
        ipw: {predictors: x2 + x8}
        nrcw: {cells: [x8, x2]}
        mi: {auxiliary: x2 + x8}
    correct: {}
    over:
      analyses:
        ipw: {predictors: x2 + x8 + age + stratum + surname}
        nrcw: {cells: [age_band, stratum, x8, x2, surname]}
        mi: {auxiliary: x2 + x8 + age + stratum + surname}
