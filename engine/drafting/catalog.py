"""SAS keeps value labels apart from the data, in a catalogue of formats. A draft takes them from there."""

from dataclasses import replace
from pathlib import Path

from prespec.engine.data.files import Table
from prespec.engine.data.files.statistical import catalog_labels
from prespec.spec_schema.problems import Problem, Refusal


def with_catalog(table: Table, data: Path, catalog: Path | None, encoding: str | None) -> tuple[Table, list[str]]:
    """The table with the labels of the catalogue that is named, or that stands beside the data, and remarks on it."""
    if data.suffix.lower() not in (".sas7bdat", ".xpt"):
        return table, [f"{catalog.name} was not read: only a SAS file has a catalogue."] if catalog else []
    beside = (data.with_suffix(".sas7bcat"), data.with_name("formats.sas7bcat"))
    if not (catalog := catalog or next(filter(Path.is_file, beside), None)):
        return table, ["If a catalogue of SAS formats holds the value labels, name it with --catalog."]
    if catalog.suffix.lower() != ".sas7bcat":
        raise Refusal(Problem(f"{catalog.name} is not a catalogue of SAS formats.", "Name a .sas7bcat file."))
    try:
        labels = catalog_labels(data, catalog, encoding)
    except ValueError as error:
        return table, [f"The levels have no names, because {catalog.name} cannot be read: {error}"]
    columns = {name: replace(column, value_labels=labels.get(name, {})) for name, column in table.columns.items()}
    return replace(table, columns=columns), [f"Columns with value labels from {catalog.name}: {len(labels):,}."]
