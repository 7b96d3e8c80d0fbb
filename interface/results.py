"""The results of a run, as Python sees them."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Results:
    record: dict[str, Any]
    """The content of results.json."""

    @property
    def analyses(self) -> dict[str, dict[str, Any]]:
        return dict(self.record["analyses"])

    @property
    def failures(self) -> dict[str, str]:
        """Why each failed analysis failed."""
        return {name: entry["message"] for name, entry in self.analyses.items() if entry["status"] == "failed"}

    @property
    def estimates(self) -> "pd.DataFrame":
        """One row for each analysis and term, on the link scale."""
        return self._tidy("estimates")

    @property
    def margins(self) -> "pd.DataFrame":
        """Standardised means for the focus variable, with their differences and ratios."""
        return self._tidy("margins")

    @property
    def tests(self) -> "pd.DataFrame":
        """Joint tests of the terms that have several coefficients."""
        return self._tidy("tests")

    def save(self, folder: str | PathLike[str]) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "results.json").write_text(json.dumps(self.record, indent=1, ensure_ascii=False), encoding="utf-8")

    def _tidy(self, part: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {"analysis": name, "method": entry["method"], "model": entry["model"], **row}
            for name, entry in self.analyses.items()
            for row in entry[part]
        )

    def __repr__(self) -> str:
        return f"<Results of {', '.join(self.analyses)}>"
