prespec: 1
title: Missed questions and dropout in a postal survey
seed: 2011

data:
  path: questionnaires.csv       # one row for each questionnaire returned

variables:
  age: {type: continuous, label: age at entry, unit: year}
  sex: {type: categorical, levels: [male, female], label: sex}
  wellbeing: {column: next_wellbeing, type: continuous, label: wellbeing at the next wave, unit: points}
  missed_next: {type: binary, derive: is_missing(wellbeing), label: missing the next wave}
  # These two are not in the file: the analysis `patterns` makes them.
  answering: {type: categorical, supplied_by: patterns, column: class, label: way of answering}
  share_missed: {type: continuous, supplied_by: patterns, label: share of items missed}

design: {cluster: person}        # a person's questionnaires are not independent

models:
  average:
    formula: wellbeing ~ 1
    family: linear
    estimand: Mean wellbeing one wave after returning a questionnaire.

assumptions:
  mechanism: mar
  justification: >-
    People who are doing less well leave more questions blank and drop out more often. Given the questions that they
    missed, dropping out is taken to be unrelated to later wellbeing.

report:
  authors: [The prespec project]
  question: Which questions are missed, by whom, and what does that mean for the mean wellbeing at follow-up?
  limitations: The data are simulated. Classes are treated as known in the analyses that use them.

analyses:
  patterns:
    method: lca
    role: descriptive
    exclude: [wave, age, sex, next_wellbeing]
    classes: {from: 2, to: 6}
    predictors: age + sex
    rationale: Finds groups of questionnaires with similar gaps, and the questions that cause trouble.
  dropout:
    method: next_wave
    role: descriptive
    person: person
    missed: missed_next
    item_missing: share_missed
    rationale: Shows whether missed questions warn of dropout.
  weighted:
    method: ipw
    role: primary
    predictors: sqrt(share_missed) + answering
    rationale: Gives more weight to those who stayed although they missed many questions.
  imputed:
    method: mi
    role: sensitivity
    auxiliary: answering + share_missed + age + sex
    rationale: Rests on a model for wellbeing, where weighting rests on one for dropout.
  complete:
    method: cc
    rationale: Shows the bias from ignoring dropout.
