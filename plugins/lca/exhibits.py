"""The tables and figures of an `lca` analysis."""

from collections.abc import Mapping, Sequence

import numpy as np

from prespec.engine.api import Block, Column, Figure, Heading, HeatMap, Panel, Paragraph, Series, Table, counted
from prespec.plugins.lca.fits import Fit, Fits
from prespec.plugins.lca.items import Items
from prespec.plugins.lca.profiles import LEAST_EXCESS, ODDS_MULTIPLE, certainty, smoothed, standing_out

PANELS_PER_FIGURE = 6
HISTOGRAM_BINS = 20
RUNS_SHOWN = 36
"""Shared among the classes."""
_ORDER = "Item, in questionnaire order"
_MISSED = "Probability of missing"


def spread_table(items: Items, spreads: Mapping[str, Mapping[str, float]]) -> Table:
    titles = ("Minimum", "First quartile", "Median", "Mean", "Third quartile", "Maximum")
    counts = {"items": len(items.names), "records": len(items.pattern)}
    return Table(
        "The share missing, for items and for records.",
        [Column("Unit"), Column("Number", "count"), *(Column(title, "share") for title in titles)],
        [(unit.title(), counts[unit], *spread.values()) for unit, spread in spreads.items()],
    )


def choice_blocks(fits: Fits, min_share: float) -> list[Block]:
    small = f"A class under {100 * min_share:g}%"
    series = [Series("line", [fit.classes for fit in fits.each], [fit.bic for fit in fits.each])]
    for label, meets in (("Every class large enough", True), (small, False)):
        if group := [fit for fit in fits.each if fit.meets(min_share) == meets]:
            x, y = [fit.classes for fit in group], [fit.bic for fit in group]
            series.append(Series("points" if meets else "hollow_points", x, y, label))
    figure = Figure(
        "BIC by number of classes. Lower is better; hollow points mark solutions that cannot be chosen.",
        f"BIC against the number of classes, lowest at {fits.unrestricted.classes}.",
        [Panel("Number of classes", "BIC", series, x_marks=[fits.chosen.classes] if fits.chosen else [])],
    )
    columns = [Column("Classes", "integer"), Column("Log likelihood", "number"), Column("Parameters", "integer")]
    columns += [
        Column("BIC", "number"),
        Column("Smallest class", "share"),
        Column("Entropy", "number"),
        Column("Notes"),
    ]
    rows = [
        (fit.classes, fit.loglik, fit.parameters, fit.bic, float(fit.shares.min()), fit.entropy, _notes(fit, fits))
        for fit in fits.each
    ]
    note = "Classes are duplicates if joining two of them lowers the BIC. Entropy is 1 if every assignment is certain."
    return [figure, Table("The best solution found for each number of classes.", columns, rows, note)]


def _notes(fit: Fit, fits: Fits) -> str:
    notes = {
        "chosen": fit is fits.chosen,
        "lowest BIC": fit is fits.unrestricted,
        "an empty class": fit.sizes.min() == 0,
        "duplicate classes": fit.duplicates,
        "not identified": not fit.identified,
        "did not converge": not fit.converged,
    }
    return ", ".join(note for note, holds in notes.items() if holds).capitalize().replace("bic", "BIC")


def chosen_blocks(items: Items, fit: Fit, bandwidth: float, shown: Sequence[int]) -> list[Block]:
    """`shown` are the classes large enough for their profiles to be published."""
    sure = certainty(items, fit)
    blocks: list[Block] = [Heading(f"The chosen solution: {in_classes(fit)}"), _classes_table(items, fit, shown)]
    if fit.entropy is not None:
        blocks.append(
            Paragraph(
                f"The most probable class had a mean probability of {sure['mean']:.3f}. It was above 0.90 for "
                f"{sure['above_90']:.1%} of records and above 0.99 for {sure['above_99']:.1%} of records. "
                f"The relative entropy was {fit.entropy:.3f}."
            )
        )
    for start in range(0, len(shown), PANELS_PER_FIGURE):
        blocks += _profile_figures(fit, shown[start : start + PANELS_PER_FIGURE], bandwidth)
    return [*blocks, _runs_block(items, fit, shown)]


def unrestricted_blocks(items: Items, fit: Fit, shown: Sequence[int]) -> list[Block]:
    values = [
        fit.probabilities[:, k].round(3).tolist() if k in shown else [None] * len(items.names)
        for k in range(fit.classes)
    ]
    heat = HeatMap(range(1, len(items.names) + 1), range(1, fit.classes + 1), values, _MISSED)
    figure = Figure(
        f"Each item's probability of being missed in the {in_classes(fit)} with the lowest BIC.",
        "A heat map of the probability of missing, by item and class.",
        [Panel(_ORDER, "Class", heat_map=heat)],
    )
    heading = Heading(f"The lowest BIC, whatever the class sizes: {in_classes(fit)}")
    return [heading, _classes_table(items, fit, shown), figure, _runs_block(items, fit, shown)]


def in_classes(fit: Fit) -> str:
    return counted(fit.classes, "class", "classes")


def _classes_table(items: Items, fit: Fit, shown: Sequence[int]) -> Table:
    weights = items.patterns.weights
    sure = np.bincount(fit.home, weights * fit.certainty, fit.classes) / np.maximum(fit.shares * weights.sum(), 1e-300)
    rows = []
    for k, profile in enumerate(fit.probabilities.T):
        figures = np.round([profile.mean(), profile.min(), profile.max(), sure[k]], 4).tolist()
        rows.append((k + 1, int(fit.sizes[k]), float(fit.shares[k]), *(figures if k in shown else [None] * 4)))
    titles = ("Mean probability of missing", "Lowest", "Highest", "Mean certainty")
    columns = [Column("Class", "integer"), Column("Records", "count"), Column("Share", "share")]
    note = "Records are counted in their most probable class. Lowest and highest are over the items."
    caption = f"The {in_classes(fit)}, least missing first."
    return Table(caption, columns + [Column(title, "number") for title in titles], rows, note)


def _profile_figures(fit: Fit, classes: Sequence[int], bandwidth: float) -> list[Figure]:
    positions, profiles, histograms = range(1, len(fit.probabilities) + 1), [], []
    for k in classes:
        profile, title = fit.probabilities[:, k], f"Class {k + 1} ({fit.sizes[k]:,} records)"
        points = Series("points", positions, profile.round(4).tolist(), "Item")
        line = Series("line", positions, smoothed(profile, bandwidth).round(4).tolist(), "Smooth")
        profiles.append(Panel(_ORDER, _MISSED, [points, line], title, y_marks=[0, 1]))
        counts, edges = np.histogram(profile, HISTOGRAM_BINS, (0, max(profile.max(), 0.01)))
        bars = Series("bars", ((edges[1:] + edges[:-1]) / 2).tolist(), counts.tolist())
        histograms.append(Panel(_MISSED, "Items", [bars], title))
    means = ", ".join(f"{fit.probabilities[:, k].mean():.3f} in class {k + 1}" for k in classes)
    return [
        Figure(
            f"Each item's probability of being missed, with a kernel smooth (bandwidth in items: {bandwidth:.3g}).",
            f"The probability of missing along the questionnaire. Its mean is {means}.",
            profiles,
        ),
        Figure(
            "How those probabilities are distributed over the items.",
            f"A histogram of the items' probabilities of being missed. Their mean is {means}.",
            histograms,
        ),
    ]


def _runs_block(items: Items, fit: Fit, shown: Sequence[int]) -> Block:
    runs, rows = [run for run in standing_out(items, fit) if run.in_class - 1 in shown], []
    if not runs:
        return Paragraph("No item stands out in any of these classes.")
    most = max(RUNS_SHOWN // len(shown), 2)
    for k in shown:
        own = [run for run in runs if run.in_class == k + 1]
        largest = sorted(own, key=lambda run: -run.probability * len(run.items))[:most]
        for run in sorted(largest, key=lambda run: run.first):
            places = dict.fromkeys([run.first, run.last])
            names = " to ".join(items.labels[place - 1] for place in places)
            rows.append(
                (k + 1, names, "-".join(map(str, places)), len(run.items), run.probability, round(run.typical, 4))
            )
    columns = [Column("Class", "integer"), Column("Items"), Column("Position"), Column("Length", "integer")]
    columns += [Column(_MISSED, "number"), Column("The class's median", "number")]
    note = (
        f"An item stands out if its odds of being missed are at least {ODDS_MULTIPLE:g} times the class's median, its "
        f"probability is at least {LEAST_EXCESS:g} above it, and chance is an unlikely explanation."
    )
    if len(rows) < len(runs):
        note += f" Only each class's {most} largest runs are shown; results.json lists all."
    return Table(f"Items and runs of items that stand out in the {in_classes(fit)}.", columns, rows, note)
