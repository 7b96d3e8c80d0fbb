prespec: 1
title: Body mass index and infection, when mostly the infected are tested
seed: 2024

report:
  question: How much does a higher body mass index raise the odds of infection?
  limitations: The data are simulated, with a true odds ratio of 3. The informative priors are centred on the truth.

data:
  path: cohort.csv.gz

variables:
  infected: {type: binary, label: infection}
  bmi: {type: continuous, label: body mass index, unit: SD}
  male: {type: binary, label: male sex}
  age: {type: continuous, label: age, unit: SD}
  degree: {type: binary, label: university degree}
  smoker: {type: binary, label: smoking}
  asthma: {type: binary}
  diabetes: {type: binary}
  hypertension: {type: binary}

models:
  infection:
    formula: infected ~ bmi + male + age + degree + smoker
    family: logistic
    focus: bmi
    estimand: The odds ratio of infection for one standard deviation of body mass index.

assumptions:
  mechanism: mnar
  justification: Only one person in twenty was tested, mostly because of symptoms of the infection itself.
  dag:
    - male + age + degree + smoker -> bmi + infected + asthma + diabetes + hypertension
    - bmi -> infected -> asthma + diabetes + hypertension
    - infected + bmi + asthma + diabetes + hypertension -> missing(infected)
    - male + age + degree + asthma + diabetes -> missing(bmi) + missing(smoker) + missing(hypertension)

analyses:
  narfcs:
    method: narfcs
    role: primary
    rationale: The untested are far less likely to be infected than similar people who were tested.
    auxiliary: asthma + diabetes + hypertension
    imputers: {bmi: normal}
    steps: 1000
    delta:
      infected: {normal: {mean: -7.85, sd: 1}}
  calibrated:
    method: narfcs
    role: sensitivity
    rationale: States the belief as a prevalence, which a random-sample survey could supply.
    auxiliary: asthma + diabetes + hypertension
    imputers: {bmi: normal}
    steps: 500
    delta:
      infected: {calibrate: {overall: 0.06, low: 0.055, high: 0.07}}
  selection:
    method: sm
    role: sensitivity
    rationale: The same belief as a model of being tested, in which delta has the opposite sign.
    response: bmi + asthma + diabetes + hypertension
    auxiliary: [asthma, diabetes, hypertension]
    order: [smoker, bmi]
    delta:
      infected: {normal: {mean: 7.849, sd: 1}}
  complete:
    method: cc
    rationale: The tested alone.
  weighted:
    method: ipw
    predictors: bmi + asthma + diabetes + hypertension
    stabilize: bmi
    incomplete_predictors: drop
    variance: fixed
    rationale: Assumes that being tested depends only on what is recorded.
  imputed:
    method: mi
    auxiliary: asthma + diabetes + hypertension
    imputers: {bmi: normal}
    imputations: 50
    rationale: The same assumption, with a model of infection.
  untested as uninfected:
    method: fill
    values: {infected: 0}
    rationale: The population-based comparison group, the extreme of the primary analysis's belief.
