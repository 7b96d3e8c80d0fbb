"""The example of an outcome missing not at random."""

import numpy as np
import pandas as pd
from support import EXAMPLES

import prespec

FOLDER = EXAMPLES / "mnar"


def test_the_data_are_the_generators():
    stored, drawn = pd.read_csv(FOLDER / "cohort.csv.gz"), prespec.generate(FOLDER / "generator.yaml", seed=2024)
    assert np.allclose(stored, drawn.astype(float), atol=0.006, equal_nan=True)


def test_the_right_delta_recovers_what_ordinary_imputation_misses():
    results = prespec.run(FOLDER / "plan.yaml", only=["narfcs", "imputed"], quick=True, workers=1)
    rows = results.estimates.set_index(["term", "analysis"])
    for term, truth in {"bmi": np.log(3), "Intercept": -3.5}.items():
        assert rows.lower[term, "narfcs"] < truth < rows.upper[term, "narfcs"]
    assert rows.estimate["bmi", "imputed"] < rows.lower["bmi", "narfcs"]
    assert rows.lower["Intercept", "imputed"] > 0
