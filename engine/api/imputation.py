"""For imputers, and for methods that impute: all that declaring them needs. It imports no numeric library.

Import `prespec.engine.api.sampler` where the work is done.
"""

from prespec.engine.imputation.intent import imputation_intent, imputation_rules
from prespec.engine.imputation.options import (
    MOST_IMPUTATIONS,
    ImputationOptions,
    imputation_problems,
    imputation_validity,
    usable_variables,
)
from prespec.engine.stats.imputation.imputer import Conditional, Fitter, Imputer

__all__ = [
    "MOST_IMPUTATIONS",
    "Conditional",
    "Fitter",
    "ImputationOptions",
    "Imputer",
    "imputation_intent",
    "imputation_problems",
    "imputation_rules",
    "imputation_validity",
    "usable_variables",
]
