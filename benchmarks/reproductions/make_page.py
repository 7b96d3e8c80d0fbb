"""Write docs/reproductions.md from page.md.j2 and the studies' performance files.

performance/NAME.csv is the performance.csv of the example study NAME.yaml. cai-published.csv holds Tables 5 to 8 of
Cai et al. Every cell of those, beside ours, is written to cai-compared.csv.
"""

from functools import partial
from pathlib import Path

import jinja2
import pandas as pd

HERE = Path(__file__).parent
TABLES = HERE / "performance"
PAGE = HERE.parents[1] / "docs" / "reproductions.md"
KEYS = ["model", "mechanism", "specification", "term", "method"]
THEIRS = {"true": "truth", "ese": "empirical_se", "se": "model_se"}
MEASURES = ["truth", "bias", "empirical_se", "model_se", "coverage"]
BIAS_IN_SES, COVERAGE_POINTS, SE_RATIO, ROUNDING = 0.25, 0.05, 0.2, 0.0005


def read_studies(tables):
    return {path.stem: pd.read_csv(path).replace({"term": {"Intercept": "intercept"}}) for path in tables.glob("*.csv")}


def compared(studies):
    """Our cells and the paper's, and whether they differ."""
    ours = pd.concat([studies["tables-5-6"], studies["tables-7-8"]], ignore_index=True)
    ours[KEYS[:3]], ours["method"] = ours.scenario.str.split("/", expand=True), ours.analysis.str.upper()
    theirs = pd.read_csv(HERE / "cai-published.csv").rename(columns=THEIRS)
    cells = ours[[*KEYS, *MEASURES, "failures"]].merge(theirs, on=KEYS, suffixes=("", "_paper"), validate="1:1")
    assert len(cells) == len(theirs)

    def apart(measure, allowed):
        return (cells[measure] - cells[f"{measure}_paper"]).abs() > allowed + ROUNDING

    cells["differs"] = apart("bias", BIAS_IN_SES * cells.empirical_se) | apart("coverage", COVERAGE_POINTS)
    for measure in ("empirical_se", "model_se"):
        cells["differs"] |= apart(measure, SE_RATIO * cells[measure])
    return cells


def decimals(value, places=3):
    return "" if pd.isna(value) else f"{round(value, places) + 0:.{places}f}"


def points(share):
    return "" if pd.isna(share) else f"{100 * share:.0f}"


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def beside_paper(cells, model, term):
    """One term of one of the paper's tables, with cells that differ in bold."""
    chosen, rows = cells[(cells.model == model) & (cells.term == term)], []
    for (mechanism, specification), group in chosen.groupby(["mechanism", "specification"], sort=False):
        texts = [
            f"{'**' * c.differs}{decimals(c.bias)} ({points(c.coverage)}){'**' * c.differs}<br>"
            f"*{decimals(c.bias_paper)} ({points(c.coverage_paper)})*"
            for c in group.itertuples()
        ]
        rows.append([f"{mechanism}, {specification}", *texts])
    return table(["", *chosen.method.unique()], rows)


def truths(cells, study):
    published = study.drop_duplicates(["scenario", "term"]).set_index(["scenario", "term"]).truth
    rows = [
        [c.model, c.term, *map(decimals, (c.truth_paper, c.truth, published[c.model, c.term]))]
        for c in cells.drop_duplicates(["model", "term"]).itertuples()
    ]
    return table(["model", "term", "the paper's True", "calibrated", "published"], rows)


def grid(study, term):
    """Bias and coverage, with a row for each scenario and a column for each analysis."""
    chosen = study.query("term == @term")
    rows = [
        [scenario, *(f"{decimals(row.bias)} ({points(row.coverage)})" for row in group.itertuples())]
        for scenario, group in chosen.groupby("scenario", sort=False)
    ]
    return table(["", *(f"`{analysis}`" for analysis in chosen.analysis.unique())], rows)


def biases(study, term):
    """With coverage, a row for each analysis and a column for each scenario."""
    chosen = study.query("term == @term")
    rows = [
        [
            f"`{analysis}`",
            *(
                f"{decimals(row.bias)} ± {decimals(row.bias_mcse)} ({points(row.coverage)})"
                + f", {row.failures} failed" * (row.failures > 0)
                for row in group.itertuples()
            ),
        ]
        for analysis, group in chosen.groupby("analysis", sort=False)
    ]
    return table(["", *chosen.scenario.unique()], rows)


def measures(study, term):
    chosen = study.query("term == @term")
    several = chosen.scenario.nunique() > 1
    rows = [
        [
            *[row.scenario] * several,
            f"`{row.analysis}`",
            f"{decimals(row.bias)} ± {decimals(row.bias_mcse)}",
            *map(decimals, (row.empirical_se, row.model_se)),
            f"{100 * row.coverage:.1f} ± {100 * row.coverage_mcse:.1f}",
            f"{row.failures} of {row.replicates:,}",
        ]
        for row in chosen.itertuples()
    ]
    return table(
        [*["scenario"] * several, "analysis", "bias", "empirical SE", "model SE", "coverage, %", "failed"], rows
    )


def span(values, wording=decimals):
    low, high = wording(values.min()), wording(values.max())
    return low if low == high else f"{low} to {high}"


def page(studies):
    cells = compared(studies)
    unexplained = set(cells.index[cells.differs])

    def differing(condition="differs"):
        """How many differing cells, of those not yet explained, meet the condition."""
        found = unexplained.intersection(cells.query(condition).index)
        unexplained.difference_update(found)
        return len(found)

    def cell(*keys):
        return cells.set_index(KEYS).loc[keys]

    def row(name, scenario, analysis, term):
        return studies[name].set_index(["scenario", "analysis", "term"]).loc[scenario, analysis, term]

    def rows(name, analyses):
        """Of the exposure, in the analyses that match a pattern."""
        return studies[name][studies[name].analysis.str.fullmatch(analyses) & (studies[name].term == "x")]

    def replicates(*names):
        return " and ".join(dict.fromkeys(f"{studies[name].replicates.max():,}" for name in names))

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters |= {"d": decimals, "points": points, "span": span, "point_span": partial(span, wording=points)}
    helpers = (beside_paper, truths, grid, biases, measures, differing, cell, row, rows, replicates)
    template = environment.from_string((HERE / "page.md.j2").read_text(encoding="utf-8"))
    return template.render(cells=cells, studies=studies, **{helper.__name__: helper for helper in helpers})


def write(tables, path):
    studies = read_studies(tables)
    compared(studies).round(4).to_csv(tables.with_name("cai-compared.csv"), index=False, lineterminator="\n")
    path.write_text(page(studies), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write(TABLES, PAGE)
