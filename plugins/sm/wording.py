"""The methods paragraph, the references and the warnings of a selection model."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.api import listed, model_in_words, terms_in_words, variance_in_words
from prespec.engine.api.priors import KAWABATA, prior_in_words
from prespec.plugins.sm.beliefs import Belief
from prespec.plugins.sm.chains import WARM_UP, Run
from prespec.plugins.sm.fitting import Fitter
from prespec.plugins.sm.kernel import NORMAL, POISSON
from prespec.plugins.sm.submodel import Submodel

_VAGUE = 3.0
"""A prior whose SD is more than this, per SD of a numeric outcome, says next to nothing."""


def regression_name(model: Submodel) -> str:
    names = {NORMAL: "linear", POISSON: "Poisson"}
    return names.get(model.target.family, "multinomial" if len(model.levels) > 2 else "logistic")


def delta_meaning(fitter: Fitter) -> str:
    """Delta's scale and sign."""
    plan, request = fitter.joint.plan, fitter.task.request
    variable, label = plan.variables[plan.outcome], request.label(plan.outcome)
    if variable.level_names:
        other, event = variable.level_names if variable.levels else ("absent (0)", "present (1)")
        return (
            f"Delta is the log odds ratio of {label} being observed when it is {event} rather than {other}: "
            f"a positive delta means that the event is rarer among the missing values than among like observed ones."
        )
    logged = str(request.spec.formula.outcome) != plan.outcome
    unit = f"unit of {request.spec.formula.outcome}" if logged else f"{variable.unit or 'unit'} of it"
    return (
        f"Delta is the change in the log odds of {label} being observed for each {unit}: "
        "a positive delta means that the missing values are lower than like observed ones."
    )


def priors_in_words(beliefs: Sequence[Belief]) -> str:
    sentences = [f"{belief.name} was {prior_in_words(belief.stated, belief.distribution)}." for belief in beliefs]
    if any(belief.stated.where for belief in beliefs):
        sentences.append("It was 0 in any other row.")
    if any(belief.stated.grid for belief in beliefs):
        sentences.append("The main estimates are those with a gridded delta at 0.")
    return " ".join(sentences)


def methods(fitter: Fitter, beliefs: Sequence[Belief], run: Run) -> str:
    task, joint = fitter.task, fitter.joint
    request, plan = task.request, task.request.plan
    order = listed(request.label(model.step.variable) for model in joint.submodels[:-1])
    regressions = "a sequence of regressions" if len(joint.submodels) > 2 else "that regression"
    response = joint.submodels[-1].step.terms
    sentences = [
        f"We fitted {model_in_words(request)} to {joint.columns.count:,} records, within a Bayesian selection model "
        "(Kawabata et al. 2024).",
        f"The joint model had {regressions} for {order}, then a logistic regression of the outcome being "
        f"observed on its value{f', and on {terms_in_words(plan, response)}' if response else ''}.",
        delta_meaning(fitter),
        priors_in_words(beliefs),
        "On standardised scales, other coefficients had normal priors with mean 0 and variance 100, and residual "
        "variances had inverse gamma (0.01, 0.01) priors.",
        "Missing values were summed or integrated out, those of other variables being taken as missing at random.",
        f"We ran {task.options.chains} chains of the No-U-Turn sampler (Hoffman and Gelman 2014) from dispersed "
        f"starts, each with {WARM_UP} warm-up and {run.draws:,} further draws; the largest split R-hat of the "
        f"outcome's coefficients and delta was {run.diagnostics.max_rhat:.3f} and their smallest effective sample size "
        f"{run.diagnostics.min_ess:,.0f} (Vehtari et al. 2021).",
    ]
    if fitter.survey.applies:
        sentences += [
            "The sampling spread of the pseudo-posterior was corrected to the design variance (Williams and Savitsky "
            "2021), keeping the spread that comes from delta's prior.",
            variance_in_words(plan),
        ]
    if not joint.is_direct:
        sentences.append(
            f"In the joint model the outcome had a {regression_name(joint.outcome)} regression where it applied; "
            "the analysis model was fitted to the outcomes that each draw expects."
        )
    return " ".join([*sentences, "Estimates are posterior medians, with percentile credible intervals."])


def references(fitter: Fitter) -> list[str]:
    found = [
        KAWABATA,
        "Hoffman MD, Gelman A. The No-U-Turn sampler: adaptively setting path lengths in Hamiltonian Monte Carlo. "
        "Journal of Machine Learning Research 2014;15:1593-1623.",
        "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C. Rank-normalization, folding, and localization: "
        "an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 2021;16:667-718.",
    ]
    design = (
        "Williams MR, Savitsky TD. Uncertainty estimation for pseudo-Bayesian inference under complex sampling. "
        "International Statistical Review 2021;89:72-107."
    )
    return [*found, design] if fitter.survey.applies else found


def warnings(fitter: Fitter, beliefs: Sequence[Belief], run: Run) -> list[str]:
    task, found = fitter.task, []
    if not run.diagnostics.converged:
        found.append("This draft stopped before the chains had converged.")
    if run.divergences:
        found.append(
            f"The sampler diverged in {run.divergences:,} of its draws, so a tail of the posterior may be thin."
        )
    if lost := fitter.joint.lost_with_outcome:
        found.append(
            f"The model of being observed leaves out {terms_in_words(task.request.plan, lost)}, which most rows that "
            "lack the outcome lack too, so that the data cannot show the effect. It is taken to be none."
        )
    if unknown := np.isnan(task.model.domain(task.study.columns)).sum():
        found.append(f"{unknown:,} rows that are not known to be in the domain were left out, and may differ.")
    if any(belief.distribution and belief.distribution.sd > _VAGUE * fitter.scale for belief in beliefs):
        found.append(
            "Delta's prior is vague. What the posterior learns of delta comes from the form of the sub-models, "
            "which the data cannot check, and some bias may remain."
        )
    return found
