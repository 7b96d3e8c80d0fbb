"""Run the studies behind docs/reproductions.md, store their tables, and write the page again.

An interrupted run resumes, and a later one with more replicates adds only the new ones, unless prespec has changed.
"""

import argparse
import os
import shutil
from pathlib import Path

import make_page

import prespec

ROOT = Path(__file__).parents[2]
STUDIES = [table.stem for table in sorted(make_page.TABLES.glob("*.csv"))]


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"by default, all: {', '.join(STUDIES)}")
    parser.add_argument("--replicates", type=int, help="in place of each study's own number")
    parser.add_argument("--workers", type=int, help="by default, all cores")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "reproductions", help="holds the replicates")
    parser.add_argument("--trial", action="store_true", help="write the tables and the page to the work folder only")
    chosen = parser.parse_args()
    if unknown := [name for name in chosen.studies if name not in STUDIES]:
        parser.error(f"there is no study {unknown[0]}; choose from {', '.join(STUDIES)}")
    return chosen


def remake(chosen):
    tables, page = make_page.TABLES, make_page.PAGE
    if chosen.trial:
        tables, page = shutil.copytree(tables, chosen.work / tables.name, dirs_exist_ok=True), chosen.work / page.name
    for name in chosen.studies or STUDIES:
        (study,), out, start = ROOT.glob(f"examples/*/{name}.yaml"), chosen.work / name, sum(os.times()[:4])
        settings = {key: getattr(chosen, key) for key in ("replicates", "workers", "scheduler")}
        found = prespec.simulate(study, out=out, progress=True, **settings)
        shutil.copyfile(out / "performance.csv", tables / f"{name}.csv")
        print(
            f"{name}: {sum(os.times()[:4]) - start:,.1f} s of processor time; {found.reused:,} fits reused", flush=True
        )
    make_page.write(tables, page)
    print(f"Written: {page}. Read its prose against the new figures.")


if __name__ == "__main__":
    remake(options())
