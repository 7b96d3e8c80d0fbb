"""For imputers, and for methods that impute: the sampler, its regressions, pooling and their report."""

from prespec.engine.imputation.account import imputation_result
from prespec.engine.imputation.cautions import event_warnings
from prespec.engine.imputation.job import STEPS, Job, Shift, Workspace, units_of
from prespec.engine.imputation.participants import imputation_data_problems, imputed_rows
from prespec.engine.imputation.prose import POOLING_REFERENCES, pooling_in_words
from prespec.engine.imputation.runs import Run, chains, converged_runs
from prespec.engine.imputation.setup import Imputation, prepare_imputation
from prespec.engine.imputation.summaries import Summariser
from prespec.engine.stats.imputation.counts import CountFitter
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.logistic import LogisticFitter
from prespec.engine.stats.imputation.matching import MatchingFitter
from prespec.engine.stats.imputation.multinomial import MultinomialFitter
from prespec.engine.stats.imputation.normal import NormalFitter
from prespec.engine.stats.imputation.ordinal import OrdinalFitter
from prespec.engine.stats.imputation.pooling import Pooled, Pooler
from prespec.engine.stats.imputation.trees import TreeFitter

__all__ = [
    "POOLING_REFERENCES",
    "STEPS",
    "CountFitter",
    "Frame",
    "Imputation",
    "Job",
    "LogisticFitter",
    "MatchingFitter",
    "MultinomialFitter",
    "NormalFitter",
    "OrdinalFitter",
    "Pooled",
    "Pooler",
    "Run",
    "Shift",
    "Summariser",
    "TreeFitter",
    "Workspace",
    "chains",
    "converged_runs",
    "event_warnings",
    "imputation_data_problems",
    "imputation_result",
    "imputed_rows",
    "pooling_in_words",
    "prepare_imputation",
    "units_of",
]
