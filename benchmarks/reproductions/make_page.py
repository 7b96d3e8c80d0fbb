"""Write docs/reproductions.md from page.md.j2 and the studies' performance files.

performance/NAME.csv is the performance.csv of the example study NAME.yaml. cai-published.csv holds Tables 5 to 8 of
Cai et al. Every cell of those, beside ours, is written to cai-compared.csv.
"""

from pathlib import Path

import jinja2
import pandas as pd

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "reproductions.md"
KEYS = ["model", "mechanism", "specification", "term", "method"]
THEIRS = {"true": "truth", "ese": "empirical_se", "se": "model_se"}
MEASURES = ["truth", "bias", "empirical_se", "model_se", "coverage"]
BIAS_IN_SES, COVERAGE_POINTS, SE_RATIO, ROUNDING = 0.25, 0.05, 0.2, 0.0005


def performance(name):
    return pd.read_csv(HERE / "performance" / f"{name}.csv").replace({"term": {"Intercept": "intercept"}})


def compared():
    """Our cells and the paper's, and whether they differ."""
    ours = pd.concat(map(performance, ["tables-5-6", "tables-7-8"]), ignore_index=True)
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


def truths(cells):
    published = performance("published").drop_duplicates(["scenario", "term"]).set_index(["scenario", "term"]).truth
    rows = [
        [c.model, c.term, *map(decimals, (c.truth_paper, c.truth, published[c.model, c.term]))]
        for c in cells.drop_duplicates(["model", "term"]).itertuples()
    ]
    return table(["model", "term", "the paper's True", "calibrated", "published"], rows)


def grid(name, term):
    """Bias and coverage, with a row for each scenario and a column for each analysis."""
    chosen = performance(name).query("term == @term")
    rows = [
        [scenario, *(f"{decimals(row.bias)} ({points(row.coverage)})" for row in group.itertuples())]
        for scenario, group in chosen.groupby("scenario", sort=False)
    ]
    return table(["", *(f"`{analysis}`" for analysis in chosen.analysis.unique())], rows)


def biases(name, term):
    """With a row for each analysis and a column for each scenario."""
    chosen = performance(name).query("term == @term")
    rows = [
        [
            f"`{analysis}`",
            *(
                f"{decimals(row.bias)} ± {decimals(row.bias_mcse)}{f', {row.failures} failed' * (row.failures > 0)}"
                for row in group.itertuples()
            ),
        ]
        for analysis, group in chosen.groupby("analysis", sort=False)
    ]
    return table(["", *chosen.scenario.unique()], rows)


def measures(name, term):
    chosen = performance(name).query("term == @term")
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


def page(cells):
    explained = set()

    def differing(condition):
        """How many differing cells meet the condition, which counts as their explanation."""
        found = cells[cells.differs].query(condition).index.difference(list(explained))
        explained.update(found)
        assert len(found), condition
        return len(found)

    def cell(*keys):
        return cells.set_index(KEYS).loc[keys]

    def row(name, scenario, analysis, term):
        return performance(name).set_index(["scenario", "analysis", "term"]).loc[scenario, analysis, term]

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters |= {"d": decimals, "points": points}
    helpers = {f.__name__: f for f in (beside_paper, truths, grid, biases, measures, differing, cell, row)}
    text = environment.from_string((HERE / "page.md.j2").read_text(encoding="utf-8")).render(cells=cells, **helpers)
    assert len(explained) == cells.differs.sum(), cells[cells.differs].drop(list(explained)).to_string()
    return text


if __name__ == "__main__":
    every_cell = compared()
    every_cell.round(4).to_csv(HERE / "cai-compared.csv", index=False, lineterminator="\n")
    PAGE.write_text(page(every_cell), encoding="utf-8", newline="\n")
