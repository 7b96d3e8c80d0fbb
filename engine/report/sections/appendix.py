"""What an auditor checks: the checklist, the plan in full, and what the results were made from."""

from collections.abc import Iterator
from typing import Any

import yaml

from prespec.engine.report.blocks import Block, Code, Column, Facts, Paragraph, Table
from prespec.engine.report.document import Section
from prespec.engine.report.sections.missing import long_tables
from prespec.engine.report.sections.reading import Entry, Reading
from prespec.spec_schema.problems import listed

_PACKAGES = ("prespec", "numpy", "scipy", "pandas", "numba", "nutpie", "scikit-learn")
_SHORT = 70
_TARMOS = "Lee KJ et al., Journal of Clinical Epidemiology 2021;134:79-88"


def appendix_section(reading: Reading, provenance: Entry | None) -> Section:
    parts = [
        Section("Checklist", [_checklist(reading)]),
        *long_tables(reading),
        Section("The plan in full", list(whole_plan(reading))),
        Section("Reproducibility", list(_provenance(reading, provenance))),
    ]
    return Section("Appendix", sections=parts)


def _checklist(reading: Reading) -> Table:
    rows = [(item, source, where if met else f"Missing: {gap}.") for item, source, where, met, gap in _items(reading)]
    note = (
        f"A TARMOS-style list ({_TARMOS}), merged with items of STROBE and CONSORT 2025. It shows where each is "
        "addressed, and certifies compliance with none."
    )
    return Table("Reporting checklist.", [Column("Item"), Column("Source"), Column("Where")], rows, note)


def _items(reading: Reading) -> Iterator[tuple[str, str, str, object, str]]:
    """Each item, its source, where it belongs, whether it is met, and what it lacks if not."""
    plan, description, record = reading.plan, reading.description, reading.record
    done = [entry for entry in reading.analyses.values() if entry["status"] == "ok"]

    def given(section: str, *keys: str) -> tuple[bool, str]:
        lacking = [f"{section}.{key}" for key in keys if not plan.get(section, {}).get(key)]
        return not lacking, f"the plan gives no {listed(lacking, 'or')}"

    def each(key: str, entries: Entry) -> tuple[bool, str]:
        lacking = [repr(name) for name, entry in entries.items() if not entry.get(key)]
        return bool(entries) and not lacking, f"no {key} for {listed(lacking)}" if entries else "no model"

    def some(key: str) -> bool:
        return any(entry[key] for entry in done)

    where = "1, Question and models"
    yield "The research question", "TARMOS 1", where, *given("report", "question")
    yield "Estimand, model and population", "TARMOS 1", where, *each("estimand", reading.models)
    yield "The sampling design", "STROBE 12d", where, True, ""
    where = "1, Assumptions"
    yield "The assumed mechanism, and why", "TARMOS 1", where, *given("assumptions", "mechanism", "justification")
    yield "A missingness graph", "TARMOS 1", where, *given("assumptions", "dag")
    where, led = "1, Analyses and deviations", any(map(reading.lead_of, reading.models))
    yield "A primary analysis", "TARMOS 1", where, led, "none was named, or it gave no result"
    yield "The reason for each analysis", "TARMOS 1", where, *each("rationale", plan["analyses"])
    yield "Pre-specified or post hoc", "TARMOS 1", where, record.get("lock"), "the plan was not locked"
    if deviations := record["deviations"]:
        yield "Reasons for deviations", "TARMOS 3", where, all(d["reason"] for d in deviations), "not all are given"
    yield "Numbers at each stage, with reasons", "STROBE 13", "2, Flow of rows", True, ""
    where, gappy = "2, Missing values by variable", description["patterns"]["variables"]
    yield "Missing values by variable", "STROBE 14b", where, description["variables"], "no variable is declared"
    yield "Patterns of missing values", "TARMOS 2", "2, Patterns", gappy, "no declared variable is incomplete"
    where = "2, Complete and incomplete records"
    compared = any("comparison" in model for model in description["models"].values())
    yield "Complete against incomplete records", "STROBE 14a", where, compared, "nothing to compare"
    yield "Predictors of missingness, and auxiliaries", "TARMOS 2", where, compared, "nothing to compare"
    where, checked = "3, each analysis", any(entry["role"] == "sensitivity" for entry in done)
    yield "How missing data were handled", "STROBE 12c, CONSORT 21c", where, done, "no analysis succeeded"
    yield "Estimates with their precision", "STROBE 16a", where, some("estimates"), "no estimate"
    yield "Absolute results", "STROBE 16c", "3, standardised results", some("margins"), "no analysis gave any"
    yield "Sensitivity analyses", "STROBE 12e, 17", "Summary; 3, Sensitivity", checked, "none was run, or gave a result"
    yield "Limitations", "STROBE 19", "3, Limitations", *given("report", "limitations")


def whole_plan(reading: Reading) -> Iterator[Block]:
    analyses = dict(reading.plan["analyses"])
    for name, entry in reading.analyses.items():
        unused = entry.get("details", {}).get("unused_options", ())
        analyses[name] = {key: value for key, value in analyses[name].items() if key not in unused}
    yield Paragraph("Every default is written out. Keys without a value or a use, and the place of the data, are not.")
    yield Code(yaml.dump({**reading.plan, "analyses": analyses}, Dumper=_PlanWriter, allow_unicode=True, width=76))
    users: dict[tuple[str, int], list[str]] = {}
    for name, entry in reading.analyses.items():
        for rule in entry.get("rules", ()):
            users.setdefault((rule["text"], rule["version"]), []).append(repr(name))
    yield Table(
        "Choices that the plan leaves to the data, by fixed rules.",
        [Column("Rule"), Column("Version", "integer"), Column("Analyses")],
        [(*rule, ", ".join(names)) for rule, names in users.items()],
    )


class _PlanWriter(yaml.CSafeDumper):
    """Keys keep their order, empty ones are left out, and whatever is short stays on one line."""

    def represent_data(self, data: Any) -> yaml.Node:
        short = len(str(data)) < _SHORT
        if isinstance(data, dict):
            pairs = [(key, value) for key, value in data.items() if not _is_empty(value)]
            return self.represent_mapping("tag:yaml.org,2002:map", pairs, short)
        if isinstance(data, list):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, short or len(str(data)) < 15 * len(data))
        return super().represent_data(data)


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value == []


def _provenance(reading: Reading, provenance: Entry | None) -> Iterator[Block]:
    seed = ("Seed", str(reading.plan["seed"]))
    if provenance is None:
        yield Facts([seed, ("Hashes and versions", "Not recorded.")])
        return
    software, origins = provenance["software"], dict[tuple[str, str], list[str]]()
    for plugin, origin in software["plugins"].items():
        kind, _, name = plugin.partition(" ")
        origins.setdefault((kind, origin), []).append(name)
    plugins = (f"{kind.capitalize()}: {', '.join(names)} ({origin})." for (kind, origin), names in origins.items())
    packages = ", ".join(f"{name} {version}" for name in _PACKAGES if (version := software["packages"].get(name)))
    yield Facts(
        [
            seed,
            ("Platform", f"Python {software['python']} on {software['platform']}"),
            ("Software", f"{packages}. The file audit/requirements.txt lists every package."),
            ("Plugins", " ".join(plugins)),
        ]
    )
    lock = reading.record.get("lock")
    hashes = [
        ("Fingerprint of the plan as run", provenance["plan"]["fingerprint"]),
        *([("Fingerprint of the locked plan", lock["fingerprint"])] if lock else []),
        *((f"SHA-256 of {source['file']}", source["sha256"]) for source in (provenance["plan"], *provenance["data"])),
    ]
    yield Code("\n".join(f"{name}:\n  {digest}" for name, digest in hashes))
