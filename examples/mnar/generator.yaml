# The simulation of Kawabata et al. (2024) with an odds ratio of 3 for bmi, at a fifth of its size.
rows: 20000
variables:
  male: {type: binary, probability: 0.457}
  age: {type: continuous, mean: -0.021 + 0.046 * male}
  degree: {type: binary, logit: -0.795 + 0.14 * male - 0.272 * age}
  smoker: {type: binary, logit: -2.221 + 0.406 * male - 0.303 * age - 0.6 * degree}
  bmi: {type: continuous, mean: 0.018 + 0.168 * male + 0.024 * age - 0.26 * degree - 0.123 * smoker, sd: 0.987}
  infected:
    type: binary
    logit: -3.5 + 0.311 * male + 0.043 * age - 0.318 * degree + 0.213 * smoker + log(3) * bmi
  asthma:
    type: binary
    logit: -1.186 + 0.069 * male + 0.131 * age - 0.091 * degree + 0.413 * smoker + 0.188 * bmi + 1.618 * infected
  diabetes:
    type: binary
    logit: >-
      -3.097 + 0.617 * male + 0.426 * age - 0.257 * degree + 0.331 * smoker + 0.756 * bmi + 1.228 * infected
      + 0.497 * asthma
  hypertension:
    type: binary
    logit: >-
      -0.895 + 0.349 * male + 0.649 * age - 0.2 * degree + 0.094 * smoker + 0.527 * bmi + 1.011 * infected
      + 0.38 * asthma + 1.374 * diabetes
missing:
  infected: {logit: 6.3 - 0.013 * bmi - 7.849 * infected - 0.991 * asthma - 0.519 * diabetes - 0.441 * hypertension}
  bmi: {logit: -3.2 + 0.233 * male - 0.057 * age - 0.133 * degree + 0.363 * asthma + 0.763 * diabetes}
  smoker: {logit: -2.9 + 0.072 * male + 0.232 * age - 0.774 * degree + 0.169 * asthma + 0.417 * diabetes}
  hypertension: {logit: -2.953 - 0.059 * male - 0.029 * age - 0.19 * degree + 0.13 * asthma + 0.192 * diabetes}
