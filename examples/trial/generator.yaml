# How trial.csv was made: prespec.generate("generator.yaml", seed=12), rounded to whole points, with an id added.
# No real person is in it. The true effect of therapy on the 12-week score is -3.5 points.
rows: 300

variables:
  arm: {type: categorical, levels: [usual care, therapy], shares: [1, 1]}
  age: {type: continuous, mean: 44, sd: 13, range: [18, 80]}
  baseline: {type: continuous, mean: 29, sd: 6, range: [14, 63]}
  week6: {type: continuous, mean: 6 + 0.65 * baseline - 2.5 * (arm == "therapy"), sd: 5.5, range: [0, 63]}
  week12:
    type: continuous
    mean: 2 + 0.15 * baseline + 0.7 * week6 - 1.75 * (arm == "therapy")
    sd: 4.5
    range: [0, 63]

missing:
  week6: 0.04
  week12: {share: 0.24, logit: 0.14 * week6 - 0.02 * age + 0.7 * (arm == "therapy")}
