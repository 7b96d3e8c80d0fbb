prespec: 1
title: A panel of four waves
data: {path: waves.csv}
variables:
  missed: {type: binary}
  share: {type: continuous, range: [0, 1]}
analyses:
  dropout: {method: next_wave, person: person, missed: missed, item_missing: share, shift: 0.02}
