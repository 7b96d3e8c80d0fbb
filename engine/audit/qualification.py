"""Installation qualification: run the packaged cases, and set each number beside the value that R gave."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prespec.engine.audit.environment import software
from prespec.engine.audit.formats import json_bytes
from prespec.engine.audit.publishing import check_room, file_hash, publish
from prespec.engine.audit.settings import Settings
from prespec.engine.audit.standing import load_standing
from prespec.engine.contract.registry import installed
from prespec.engine.loading import find_data
from prespec.engine.parallel.executor import Executor
from prespec.engine.pipeline import execute
from prespec.engine.report.blocks import Bullets, Code, Column, Facts, Notice, Paragraph, Table
from prespec.engine.report.document import Document, Section
from prespec.engine.report.render import render
from prespec.engine.runner import without_paths
from prespec.spec_schema.problems import Refusal, listed

QUALIFICATION_FORMAT = 1
CASES = Path(__file__).with_name("cases")

_LISTING = "qualification.sha256"


@dataclass(frozen=True)
class Check:
    plan: str
    analysis: str
    source: str
    at: list[str]
    """The keys that lead to the number. In a list, a key picks the item whose first field has that value."""
    value: float
    tolerance: float
    found: float | None = None

    @property
    def passed(self) -> bool:
        return self.found is not None and abs(self.found - self.value) <= self.tolerance

    def __str__(self) -> str:
        found = "no value" if self.found is None else f"{self.found:.9g}"
        return f"{self.analysis}, {' '.join(self.at[1:])}: {found}, where {self.source} gave {self.value:.9g}."


@dataclass(frozen=True)
class Qualification:
    date: str
    software: dict[str, Any]
    reference_software: list[str]
    case_hashes: dict[str, str]
    checks: list[Check]
    troubles: list[str]
    """Plugins that did not load, and cases that were refused or failed."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def qualify(folder: Path, executor: Executor) -> Qualification:
    check_room(folder, [f"qualification.{suffix}" for suffix in ("json", "html", "md", "docx")], _LISTING)
    reference = json.loads((CASES / "reference.json").read_bytes())
    wanted = [Check(**check) for check in reference["checks"]]
    troubles = list(map(without_paths, installed().troubles))
    results = {plan: _analyses(plan, executor, troubles) for plan in dict.fromkeys(check.plan for check in wanted)}
    checks = [replace(check, found=_pick(results[check.plan], [check.analysis, *check.at])) for check in wanted]
    hashes = {
        path.name: file_hash(path) for path in sorted(CASES.iterdir()) if path.suffix in (".csv", ".yaml", ".json")
    }
    date = datetime.now(UTC).isoformat(timespec="seconds")
    record = Qualification(date, software(installed()), reference["software"], hashes, checks, troubles)
    content = {"format": QUALIFICATION_FORMAT, "passed": record.passed, **asdict(record)}
    publish(folder, {"qualification.json": json_bytes(content), **render(_document(record), "qualification")}, _LISTING)
    return record


def _analyses(plan: str, executor: Executor, troubles: list[str]) -> dict[str, Any]:
    try:
        standing = load_standing(CASES / f"{plan}.yaml")
        run = execute(standing, find_data(standing.checked, None), Settings(), executor)
    except Refusal as refusal:
        troubles += [f"The case '{plan}' was refused: {without_paths(problem.message)}" for problem in refusal.problems]
        return {}
    analyses: dict[str, Any] = run.record["analyses"]
    troubles += [f"'{name}' failed: {entry['message']}" for name, entry in analyses.items() if entry["message"]]
    return analyses


def _pick(node: Any, at: list[str]) -> Any:
    for key in at:
        if isinstance(node, list):
            node = next((item for item in node if str(next(iter(item.values()))) == key), None)
        else:
            node = (node or {}).get(key)
    return node


def _document(record: Qualification) -> Document:
    used, passed = record.software, sum(check.passed for check in record.checks)
    verdict = f"{'Passed' if record.passed else 'Failed'}: {passed} of {len(record.checks)} numbers agree with R."
    scope = (
        "The installed methods were run on simulated data that ship with prespec. The reference values were computed "
        f"beforehand with {listed(record.reference_software)}. This shows that the installation computes these cases "
        "correctly; it does not show that a plan suits its data."
    )
    facts = [("Date (UTC)", record.date), ("Platform", f"Python {used['python']} on {used['platform']}")]
    hashes = record.case_hashes.items()
    signatures = [(role, "_" * 24, "_" * 24, "_" * 12) for role in ("Performed by", "Reviewed by")]
    sections = [
        Section("Result", [Notice(verdict), Bullets(record.troubles), Facts(facts), Paragraph(scope)]),
        Section("Checks", [_check_table(record.checks)]),
        Section(
            "Software", [_pairs("Packages.", "Version", used["packages"]), _pairs("Plugins.", "From", used["plugins"])]
        ),
        Section("Cases", [Code("\n".join(f"SHA-256 of {name}:\n  {digest}" for name, digest in hashes))]),
        Section(
            "Approval", [Table("Signatures.", list(map(Column, ("Role", "Name", "Signature", "Date"))), signatures)]
        ),
    ]
    title = f"Installation qualification of prespec {used['packages']['prespec']}"
    return Document(title, sections, marks=[] if record.passed else ["Failed"])


def _check_table(checks: list[Check]) -> Table:
    rows = [
        (
            check.analysis,
            " ".join(check.at[1:]),
            "no value" if check.found is None else f"{check.found:.7g}",
            f"{check.value:.7g}",
            check.source,
            f"{check.tolerance:g}",
            "pass" if check.passed else "FAIL",
        )
        for check in checks
    ]
    titles = ("Analysis", "Quantity", "Here", "In R", "By", "Tolerance", "Result")
    note = "The tolerance allows for rounding or, where a method draws random numbers, for Monte Carlo error."
    return Table("Each number beside its reference value.", list(map(Column, titles)), rows, note)


def _pairs(caption: str, title: str, values: dict[str, str]) -> Table:
    return Table(caption, [Column("Name"), Column(title)], list(values.items()))
