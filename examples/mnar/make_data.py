"""Write cohort.csv.gz from generator.yaml."""

from pathlib import Path

import prespec

if __name__ == "__main__":
    here = Path(__file__).parent
    cohort = prespec.generate(here / "generator.yaml", seed=2024)
    same_bytes = {"method": "gzip", "mtime": 0}
    cohort.to_csv(here / "cohort.csv.gz", index=False, float_format="%.2f", lineterminator="\n", compression=same_bytes)
