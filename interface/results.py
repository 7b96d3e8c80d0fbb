"""The results of a run, as Python sees them."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.pipeline import Run


@dataclass(frozen=True, repr=False)
class Results:
    _run: "Run"

    @property
    def record(self) -> dict[str, Any]:
        """The content of results.json. The missing data are described when it is first asked for."""
        return self._run.full_record

    @property
    def analyses(self) -> dict[str, dict[str, Any]]:
        return dict(self._run.record["analyses"])

    @property
    def deviations(self) -> list[dict[str, Any]] | None:
        """The changes since the plan was locked; None if it is not."""
        return self._run.standing.deviations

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
        """Write the output folder. An earlier run in it is kept, under earlier/."""
        from prespec.engine.audit.saving import save_run

        save_run(self._run, Path(folder))

    def _tidy(self, part: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {"analysis": name, "method": entry["method"], "model": entry["model"], **row}
            for name, entry in self.analyses.items()
            for row in entry[part]
        )

    def __repr__(self) -> str:
        return f"<Results of {', '.join(self.analyses)}>"

    def _repr_html_(self) -> str:
        from prespec.engine.report.outputs import notebook_view

        return notebook_view(self.record)
