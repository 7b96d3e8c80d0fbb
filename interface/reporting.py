"""Describe the missing data, and render a finished run's report again."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prespec.inputs import DataLike, PlanLike, checked_plan, workbench

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Description:
    record: dict[str, Any]
    """The content of description.json."""

    @property
    def variables(self) -> "pd.DataFrame":
        """Missing and not-applicable values by variable."""
        import pandas as pd

        return pd.DataFrame(self.record["description"]["variables"])

    def save(self, folder: str | PathLike[str]) -> None:
        from prespec.engine.audit.formats import json_bytes
        from prespec.engine.audit.publishing import publish
        from prespec.engine.report.outputs import description_files

        files = {"description.json": json_bytes(self.record), **description_files(self.record)}
        publish(Path(folder), files, "description.sha256")

    def _repr_html_(self) -> str:
        from prespec.engine.report.outputs import framed
        from prespec.engine.report.sections import description_document

        return framed(description_document(self.record))

    def __repr__(self) -> str:
        return f"<Description of the missing data in {len(self.record['description']['variables'])} variables>"


def describe(plan: PlanLike, data: DataLike = None, *, out: str | PathLike[str] | None = None) -> Description:
    """Describe the missing data without fitting any analysis model. The plan needs no analyses."""
    checked = checked_plan(plan)
    from prespec.engine.checking.plans import placed_in
    from prespec.engine.parallel.threads import one_thread
    from prespec.engine.record.building import description_record

    with placed_in(checked), one_thread():
        description = Description(description_record(checked, workbench(checked, data, ())))
    if out is not None:
        description.save(out)
    return description


def report(
    folder: str | PathLike[str],
    *,
    title: str | None = None,
    authors: Sequence[str] = (),
    templates: str | PathLike[str] | None = None,
) -> None:
    """Render the report of a run's folder again, from its results.json, which stays as it is. No data are read."""
    from prespec.engine.audit.folder import read_run, republish, require_evidence
    from prespec.engine.report.outputs import output_files
    from prespec.engine.report.own_templates import read_templates

    stored = read_run(Path(folder))
    require_evidence(Path(folder))
    record = stored.record if templates is None else stored.record | {"templates": read_templates(Path(templates))}
    names = [authors] if isinstance(authors, str) else authors
    republish(Path(folder), output_files(record, stored.provenance, title=title, authors=names))
