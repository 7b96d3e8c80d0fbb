"""The built-in imputers."""

from functools import partial
from typing import TYPE_CHECKING

from prespec.engine.api import hookimpl
from prespec.engine.api.imputation import Fitter, Imputer

if TYPE_CHECKING:
    from prespec.engine.api.sampler import Frame

_NUMBERS = ("continuous", "count", "date")
_LEVELS = ("binary", "categorical", "ordinal")


def _start(fitter: str, frame: "Frame") -> Fitter:
    from prespec.engine.api import sampler

    started: Fitter = getattr(sampler, fitter)(frame)
    return started


@hookimpl
def prespec_imputers() -> list[Imputer]:
    return [
        Imputer("normal", "Bayesian linear regression", _NUMBERS, partial(_start, "NormalFitter"), "identity", True),
        Imputer(
            "pmm",
            "predictive mean matching",
            (*_NUMBERS, "binary", "ordinal"),
            partial(_start, "MatchingFitter"),
            "identity",
        ),
        Imputer("logistic", "logistic regression", ("binary",), partial(_start, "LogisticFitter"), "logit", True),
        Imputer("multinomial", "multinomial regression", _LEVELS, partial(_start, "MultinomialFitter"), "logit", True),
        Imputer(
            "ordinal",
            "proportional-odds regression",
            ("binary", "ordinal"),
            partial(_start, "OrdinalFitter"),
            "logit",
            True,
        ),
        Imputer(
            "poisson", "Poisson regression with overdispersion", ("count",), partial(_start, "CountFitter"), "log", True
        ),
        Imputer("cart", "classification and regression trees", (*_NUMBERS, *_LEVELS), partial(_start, "TreeFitter")),
    ]
