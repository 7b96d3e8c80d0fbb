"""The methods paragraph of an imputation."""

from collections import defaultdict
from collections.abc import Sequence

from prespec.engine.imputation.runs import Run
from prespec.engine.imputation.setup import Imputation
from prespec.engine.prose import in_words, model_in_words, terms_in_words, variance_in_words
from prespec.spec_schema.problems import listed

_CHAINED = (
    "van Buuren S. Multiple imputation of discrete and continuous data by fully conditional specification. "
    "Statistical Methods in Medical Research 2007;16:219-242."
)
_COMPATIBLE = (
    "Bartlett JW, Seaman SR, White IR, Carpenter JR. Multiple imputation of covariates by fully conditional "
    "specification: accommodating the substantive model. Statistical Methods in Medical Research 2015;24:462-487."
)
_WEIGHTING = (
    "Seaman SR, White IR, Copas AJ, Li L. Combining multiple imputation and inverse-probability weighting. "
    "Biometrics 2012;68:129-137."
)
POOLING_REFERENCES = (
    "Rubin DB. Multiple Imputation for Nonresponse in Surveys. New York: Wiley, 1987.",
    "Barnard J, Rubin DB. Small-sample degrees of freedom with multiple imputation. Biometrika 1999;86:948-955.",
)


def references(imputation: Imputation) -> list[str]:
    cited = {
        _WEIGHTING: imputation.task.options.attrition,
        _CHAINED: imputation.job.targets,
        _COMPATIBLE: imputation.scope.compatible,
    }
    return [reference for reference, used in cited.items() if used]


def models_in_words(imputation: Imputation, run: Run, clustered: Sequence[str]) -> str:
    request, scope, options = imputation.task.request, imputation.scope, imputation.task.options
    sentences: list[object] = []
    if attrition := options.attrition:
        sentences.append(
            f"We weighted the rows where {in_words(request.plan, attrition.responded.tree)} by the inverse of their "
            f"probability of that, from a logistic regression on {terms_in_words(request.plan, attrition.predictors)}, "
            "and imputed only among them (Seaman et al. 2012)."
        )
    if not scope.imputers:
        return " ".join([*map(str, sentences), "No value that the analysis needs was missing, so none was imputed."])
    imputed = defaultdict(list)
    for name, imputer in scope.imputers.items():
        imputed[imputer.description].append(request.label(name))
    how = "; ".join(f"{listed(labels)} by {description}" for description, labels in imputed.items())
    sweeps = f"with {run.sweeps} sweeps" if run.traces.sweeps else "which for one variable need no iteration"
    sentences += [
        f"We imputed the missing values in {scope.incomplete.sum():,} rows by chained equations (van Buuren 2007), "
        f"{sweeps}: {how}.",
        f"The imputation models were unweighted and included {_predictors_in_words(imputation, clustered)}.",
        options.by and f"They were fitted separately within each level of {request.label(options.by)}.",
        scope.compatible
        and f"We imputed {listed(map(request.label, scope.compatible))} compatibly with the analysis model "
        "(Bartlett et al. 2015).",
        *(selection.sentence for selection in imputation.selections.values()),
        imputation.screening.sentence,
    ]
    return " ".join(sentence for sentence in sentences if sentence and isinstance(sentence, str))


def _predictors_in_words(imputation: Imputation, clustered: Sequence[str]) -> str:
    predictors, auxiliary = imputation.predictors.all, imputation.scope.auxiliary
    parts = [
        "the analysis model's variables",
        auxiliary and f"the auxiliaries ({terms_in_words(imputation.task.request.plan, auxiliary)})",
        *(predictor.block.label for predictor in predictors if predictor.role == "design"),
        any(predictor.role == "indicator" for predictor in predictors)
        and "the other variables' missingness indicators",
        clustered and "a random intercept for each cluster",
    ]
    return listed(filter(None, parts))


def pooling_in_words(imputation: Imputation, run: Run) -> str:
    request, pooled = imputation.task.request, run.pooled
    variance = variance_in_words(request.plan, design_based=pooled.design_based)
    if pooled.count == 1:
        return f"We fitted {model_in_words(request)}. {variance}"
    return (
        f"We fitted {model_in_words(request)} to each of {pooled.count} completed data sets. {variance} We pooled the "
        "results by Rubin's (1987) rules, with the degrees of freedom of Barnard and Rubin (1999)."
    )
