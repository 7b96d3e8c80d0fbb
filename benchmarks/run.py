"""Time prespec beside its peers, check that the answers agree, and rewrite docs/speed.md.

Usage: python benchmarks/run.py [CASE ...]    (all of cases/ by default; `--table` only rewrites the page)
"""

import json
import os
import platform
import runpy
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

INTRODUCTION = """# Speed

`python benchmarks/run.py` writes this page; [benchmarks/README.md](../benchmarks/README.md) says what it needs. Each
side of a row ran in its own process, one after the other, and was asked to use one thread. The machine is shared, and
the same job's time varies by up to a third between runs, so a ratio near 1 or near its goal is a tie.

- **Ratio** is the peer's processor time over ours. It is in bold where it falls short of the goal.
- Times are seconds, processor / wall. Through the command line they are of the whole command. Through the Python API
  they are of a warm call on both sides. **Cold** is the processor time of our first call or command.
- **MB** is the peak memory of the whole process, ours / the peer's.
- **Differ by** is the largest gap between the two answers.
"""
HEADER = "| job | prespec | cold | peer | its time | ratio | goal | MB | differ by |\n|" + " --- |" * 9


def run_case(path: Path) -> None:
    case, rows = runpy.run_path(str(path)), []
    for comparison in case["comparisons"]():
        row = asdict(comparison)
        del row["ours"]["value"], row["peer"]["value"]
        rows.append(row)
        print(table_row(row), flush=True)
    machine = f"{os.cpu_count()} cores of {processor()}, {platform.system()}, Python {platform.python_version()}"
    record = {"about": case["__doc__"].strip(), "machine": machine, "rows": rows}
    (HERE / "results" / f"{path.stem}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())


def short(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def ratio_of(row: dict[str, Any]) -> float:
    return row["peer"]["cpu"] / row["ours"]["cpu"]


def table_row(row: dict[str, Any]) -> str:
    ours, peer, ratio = row["ours"], row["peer"], ratio_of(row)
    cells = [
        row["job"],
        f"{short(ours['cpu'])} / {short(ours['wall'])}",
        short(ours["cold_cpu"]),
        row["peer_name"],
        f"{short(peer['cpu'])} / {short(peer['wall'])}",
        short(ratio) if ratio >= row["goal"] else f"**{short(ratio)}**",
        short(row["goal"]),
        f"{short(ours['peak_mb'])} / {short(peer['peak_mb'])}",
        row["agreement"],
    ]
    return f"| {' | '.join(cells)} |"


def section(record: dict[str, Any]) -> str:
    title, _, about = record["about"].partition("\n")
    rows = record["rows"]
    versions = dict.fromkeys(filter(None, (row["peer"]["version"] for row in rows)))
    notes = dict.fromkeys(filter(None, (row["note"] for row in rows)))
    table = "\n".join([HEADER, *map(table_row, rows)])
    parts = [
        f"## {title.rstrip('.')}",
        about.strip(),
        table,
        *notes,
        f"On {'; '.join([record['machine'], *versions])}.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def overview(records: list[dict[str, Any]]) -> str:
    """For each section, how its jobs stand against their fastest peers. A goal below 1 is not set against a peer."""
    lines = ["| section | jobs | at the goal | ahead, but short of it | slower than a peer |", "|" + " --- |" * 5]
    for record in records:
        jobs: dict[str, list[dict[str, Any]]] = {}
        for row in record["rows"]:
            if row["goal"] >= 1:
                jobs.setdefault(row["job"], []).append(row)
        met = sum(all(ratio_of(row) >= row["goal"] for row in rows) for rows in jobs.values())
        slower = sum(min(map(ratio_of, rows)) < 1 for rows in jobs.values())
        title = record["about"].partition("\n")[0].rstrip(".")
        lines.append(f"| {title} | {len(jobs)} | {met} | {len(jobs) - met - slower} | {slower} |")
    return "\n".join(lines) + "\n"


def main(names: list[str]) -> None:
    if names != ["--table"]:
        for path in [HERE / "cases" / f"{name}.py" for name in names] or sorted((HERE / "cases").glob("*.py")):
            run_case(path)
    records = [json.loads(path.read_text(encoding="utf-8")) for path in sorted((HERE / "results").glob("*.json"))]
    page = "\n".join([INTRODUCTION, overview(records), *map(section, records)])
    (HERE.parent / "docs" / "speed.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
