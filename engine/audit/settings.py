"""What the command line adds to a plan. It is recorded, so that `verify` can do the same again."""

from dataclasses import dataclass
from typing import Any

from prespec.spec_schema.problems import Problem, Refusal, listed

SYNTHETIC_ROWS = 1_000
FEWEST_SYNTHETIC_ROWS, MOST_SYNTHETIC_ROWS = 20, 5_000_000


@dataclass(frozen=True)
class Settings:
    only: tuple[str, ...] = ()
    quick: bool = False
    blind: tuple[str, ...] = ()
    synthetic_rows: int | None = None

    def check(self, *, has_data: bool) -> None:
        if self.synthetic_rows is None:
            return
        if has_data or self.blind:
            message = "A synthetic run reads no data, so there is none to name or to blind."
            raise Refusal(Problem(message, "Choose one of them."))
        if not FEWEST_SYNTHETIC_ROWS <= self.synthetic_rows <= MOST_SYNTHETIC_ROWS:
            raise Refusal(Problem(f"Synthetic data have from {FEWEST_SYNTHETIC_ROWS} to {MOST_SYNTHETIC_ROWS:,} rows."))

    def rehearsal(self) -> dict[str, Any] | None:
        """How the outputs are marked, if the run is not the real one."""
        if self.synthetic_rows:
            text = "The data were made up from the codebook, with no relation between variables. No result is real."
            return {"kind": "synthetic", "variables": [], "mark": "Synthetic data", "text": text}
        if self.blind:
            text = f"The values of {listed(self.blind)} were shuffled between rows. No comparison by them is real."
            return {"kind": "blind", "variables": list(self.blind), "mark": "Blind run", "text": text}
        return None
