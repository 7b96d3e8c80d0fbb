prespec: 1
title: Online therapy against usual care for depression
seed: 2027

data:
  path: trial.csv
  id: id

variables:
  arm: {type: categorical, levels: [usual care, therapy], label: treatment}
  age: {type: continuous, range: [18, 80], label: age, unit: years}
  baseline: {type: continuous, range: [0, 63], label: depression score at baseline, unit: points}
  week6: {type: continuous, range: [0, 63], label: depression score at 6 weeks, unit: points}
  week12: {type: continuous, range: [0, 63], label: depression score at 12 weeks, unit: points}

models:
  depression:
    formula: week12 ~ arm + baseline
    family: linear
    focus: arm
    estimand: The difference in mean score at 12 weeks between all assigned to therapy and all assigned to usual care.

assumptions:
  mechanism: mar
  justification: We expect missing the 12-week visit to depend on the arm and on how a person was doing before it.

analyses:
  imputed:
    method: mi
    role: primary
    by: arm
    imputations: 50
    fallback: complete
    rationale: Keeps everyone who was randomised in the comparison.
  complete:
    method: cc
    rationale: Shows what leaving out those without an outcome would give.
  tipping:
    method: narfcs
    role: sensitivity
    by: arm
    imputations: 50
    delta:
      week12: {grid: {from: 0, to: 12, by: 2}, where: arm == "therapy"}
    rationale: Finds how much worse than predicted the missing scores under therapy must be to change the conclusion.

report:
  authors: [The prespec project]
  limitations: The data are simulated.
  question: Does online therapy lower depression scores at 12 weeks, compared with usual care?
