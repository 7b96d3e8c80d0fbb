prespec: 1
title: High cholesterol by sex in NHANES 2009-10
seed: 2027

report:
  question: Is high total cholesterol more common in women than in men of the same age in the United States?
  limitations: People who were interviewed but not examined are accounted for only by the survey's own weights.

data:
  path: nhanes.csv

variables:
  high_chol: {column: HI_CHOL, type: binary, label: high total cholesterol}
  sex: {column: RIAGENDR, type: categorical, label: sex, levels: {1: male, 2: female}}
  age:
    column: agecat
    type: ordinal
    label: age group
    levels: {"(0,19]": 19 or under, "(19,39]": 20 to 39, "(39,59]": 40 to 59, "(59,Inf]": 60 or over}
    reference: 20 to 39
  race:
    type: categorical
    label: race and ethnicity
    levels: {1: Hispanic, 2: White, 3: Black, 4: other}
    reference: White

design: {weights: WTMEC2YR, strata: SDMVSTRA, cluster: SDMVPSU}

models:
  cholesterol:
    formula: high_chol ~ sex + age
    family: logistic
    focus: sex
    estimand: The odds of total cholesterol over 240 mg/dL in women against men of the same age group.

assumptions:
  mechanism: mar
  justification: Blood was more often not drawn from children, and how often also differed by race and ethnicity.
  dag:
    - sex + age + race -> high_chol
    - age + race -> missing(high_chol)

analyses:
  imputed:
    method: mi
    role: primary
    auxiliary: race
    imputations: 50
    rationale: Uses everyone who was examined, and allows for race and ethnicity without adjusting for it.
  shifted:
    method: narfcs
    role: sensitivity
    auxiliary: race
    imputations: 50
    delta:
      high_chol:
        - {fixed: 0.7, where: sex == "male"}
    rationale: Asks what follows if men who gave no blood had twice the odds of similar men who did.
  complete:
    method: cc
    rationale: Shows what leaving out the incomplete records would give.
  weighted:
    method: ipw
    predictors: sex + age + race
    rationale: Relies on a model of who was measured, not on a model of cholesterol.
  cells:
    method: nrcw
    cells: [age, race, sex]
    rationale: The same adjustment with no model at all.
