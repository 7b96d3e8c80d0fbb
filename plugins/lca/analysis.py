"""One `lca` analysis, from the study to its result."""

from typing import Any

import numpy as np

from prespec.engine.api import AnalysisFailure, Result, Supplied, Variable, counted, listed
from prespec.engine.api.numeric import Task
from prespec.plugins.lca.exhibits import choice_blocks, chosen_blocks, in_classes, spread_table, unrestricted_blocks
from prespec.plugins.lca.fits import Fit, Fits, fit_classes
from prespec.plugins.lca.items import Items, read_items
from prespec.plugins.lca.options import LcaOptions
from prespec.plugins.lca.predictors import with_prevalence_ratios
from prespec.plugins.lca.profiles import certainty, spread_of_missing, standing_out

BARNETT = (
    "Barnett AG, McElwee P, Nathan A, Burton NW, Turrell G. Identifying patterns of item missing survey data using "
    "latent groups: an observational study. BMJ Open 2017;7:e017284."
)


def analyse(task: Task[LcaOptions]) -> Result:
    options, items = task.options, read_items(task)
    if len(items.patterns.weights) == 1:
        alike = "missed the same items" if items.patterns.missed.nnz else "answered every item"
        raise AnalysisFailure(f"Everyone {alike}, so there are no classes to find. Check the items' missing codes.")
    fits, spreads = fit_classes(task, items), spread_of_missing(items)
    chosen, unrestricted = fits.chosen, fits.unrestricted
    if not unrestricted.converged:
        raise AnalysisFailure(f"The solution with {in_classes(unrestricted)}, the lowest BIC, did not converge.")
    blocks = [spread_table(items, spreads), *choice_blocks(fits, options.min_share)]
    if chosen:
        bandwidth = options.bandwidth or max(1.0, len(items.names) / 50)
        blocks += chosen_blocks(items, chosen, bandwidth, _publishable(task, chosen))
    if unrestricted is not chosen:
        blocks += unrestricted_blocks(items, unrestricted, _publishable(task, unrestricted))
    details = {
        "items": items.names,
        "share_missing": spreads,
        "fits": [fit.summary for fit in fits.each],
        "one_class_bic": fits.one_class.bic,
        "chosen": chosen.classes if chosen else None,
        **(_solution(items, chosen) if chosen else {"sizes": None, "mean_missing": None}),
        "searches": fits.searches,
        "found_by": fits.found_by,
        "unrestricted": {"classes": unrestricted.classes, **_solution(items, unrestricted)},
    }
    result = Result(
        task.study.rows,
        methods=_methods(task, items, fits),
        references=[BARNETT],
        blocks=blocks,
        warnings=_warnings(task, items, fits),
        headline=_headline(chosen) if chosen else "No number of classes was chosen.",
        details=details,
        supplied=_supplied(items, chosen),
    )
    return result if options.predictors is None else with_prevalence_ratios(task, result, options.predictors)


def _publishable(task: Task[LcaOptions], fit: Fit) -> list[int]:
    """The profile of a handful of people comes close to being their own answers."""
    return np.flatnonzero(fit.sizes >= max(task.request.plan.report.min_cell, 1)).tolist()


def _solution(items: Items, fit: Fit) -> dict[str, Any]:
    return {
        "sizes": fit.sizes,
        "shares": fit.shares,
        "mean_missing": fit.probabilities.mean(axis=0),
        "probabilities": fit.probabilities.T,
        "certainty": certainty(items, fit),
        "standing_out": standing_out(items, fit),
    }


def _supplied(items: Items, chosen: Fit | None) -> dict[str, Supplied]:
    share = Variable(type="continuous", label="share of items missed")
    supplied = {"share_missed": Supplied(share, items.share_missed[items.pattern])}
    if chosen:
        home = chosen.home[items.pattern].astype(np.float64)
        levels = {str(number): str(number) for number in range(1, chosen.classes + 1)}
        classes = Variable.model_construct(type="categorical", levels=levels, label="class of missed items")
        supplied["class"] = Supplied(classes, home)
        least = Variable(type="binary", label="being in the least-missing class")
        supplied["least_missing"] = Supplied(least, (home == 0).astype(np.float64))
    return supplied


def _headline(chosen: Fit) -> str:
    sizes = listed(f"{size:,}" for size in chosen.sizes)
    means = listed(f"{mean:.1%}" for mean in chosen.probabilities.mean(axis=0))
    return f"We found {in_classes(chosen)}, of {sizes} records, with on average {means} of the items missed."


def _methods(task: Task[LcaOptions], items: Items, fits: Fits) -> str:
    options, design = task.options, task.request.plan.design
    weighted = ", with sampling weights rescaled to mean 1" if design and design.weights else ""
    sentences = [
        f"We grouped {task.study.rows:,} records by which of {len(items.names):,} items were missed, using mixtures of "
        f"independent Bernoulli items with {options.classes} latent classes (Barnett et al. 2017){weighted}.",
        "Items that did not apply were not counted as missed." if task.study.not_applicable else "",
        f"Each model was fitted by EM, from {counted(fits.searches, 'search', 'independent searches')} that "
        "split, merged and regrew classes.",
        "We chose the smallest Bayesian information criterion (BIC) among solutions in which every class held at least "
        f"{100 * options.min_share:g}% of records, and assigned each record to its most probable class.",
        f"The chosen solution was reached by {fits.found_by} of the {fits.searches} searches."
        if fits.chosen and fits.searches > 1
        else "",
    ]
    return " ".join(filter(None, sentences))


def _warnings(task: Task[LcaOptions], items: Items, fits: Fits) -> list[str]:
    chosen, classes = fits.chosen, task.options.classes
    unanswered = items.patterns.missed.count_nonzero(axis=0)[items.place] == len(items.patterns.weights)
    warnings = []
    if unanswered.any():
        warnings.append(f"Nobody answered {listed(np.array(items.names)[unanswered])}; consider 'exclude'.")
    if chosen is None:
        return [*warnings, "Every solution has a class below 'min_share', so none was chosen."]
    concerns = {
        "One class has a lower BIC than the chosen solution: the data do not show distinct classes.": (
            fits.one_class.bic < chosen.bic - 1e-6
        ),
        "Two of the chosen classes are duplicates: joining them lowers the BIC.": chosen.duplicates,
        "The chosen solution has more parameters than so few items can identify.": not chosen.identified,
        "The chosen number of classes is the largest that was tried; a larger one may fit better.": (
            classes.first < chosen.classes == classes.to
        ),
        "No two searches agree on the chosen solution, so a better one may exist. Raise 'searches'.": (
            fits.found_by < 2 and not task.quick
        ),
    }
    return warnings + [concern for concern, holds in concerns.items() if holds]
