"""One description of an imputation job, as a prespec plan and as R code for mice."""

from dataclasses import dataclass, field
from pathlib import Path

from harness import SHARED_DATA, r

MICE_METHODS = {"normal": "norm", "pmm": "pmm", "logistic": "logreg", "ordinal": "polr", "multinomial": "polyreg"}
GLM_FAMILIES = {"linear": "gaussian", "logistic": "binomial"}


@dataclass(frozen=True)
class Job:
    """Every variable that is not in the formula is an auxiliary. The formula's first term is the one compared."""

    path: Path
    variables: dict
    formula: str
    family: str
    imputers: dict
    design: dict = field(default_factory=dict)

    def plan(self, **analysis):
        auxiliary = [name for name in self.variables if name not in self.formula.split()]
        options = {"imputers": self.imputers, "screen": "off", "cluster_effects": False, "auxiliary": auxiliary}
        return {
            "prespec": 1,
            "data": {"path": str(self.path)},
            "variables": self.variables,
            "models": {"m": {"formula": self.formula, "family": self.family}},
            "analyses": {"a": options | analysis},
        } | ({"design": self.design} if self.design else {})

    def mice(self, imputations, shift=None):
        """Ten sweeps and a fit for each imputation. With `shift`, a variable and its delta, this is NARFCS."""
        kept = [*self.variables, *self.design.values()]
        setup = [f'library(mice); library(survey); d <- read.csv("{self.path}", na.strings = "")[{_vector(kept)}]']
        for name, variable in self.variables.items():
            if variable["type"] in ("binary", "categorical", "ordinal"):
                levels, ordered = _vector(variable.get("levels", [0, 1])), variable["type"] == "ordinal"
                setup.append(f"d${name} <- factor(d${name}, {levels}, ordered = {str(ordered).upper()})")
        if self.design:
            setup.append("d${strata} <- factor(d${strata})".format(**self.design))
        indicated = list(self.imputers) if shift and len(self.imputers) > 1 else []
        setup += [f"d$no_{name} <- as.integer(is.na(d${name}))" for name in indicated]
        setup.append("p <- make.predictorMatrix(d); methods <- make.method(d)")
        setup += [f'p["{name}", "no_{name}"] <- 0' for name in indicated]
        setup += [f'methods["{name}"] <- "{MICE_METHODS[imputer]}"' for name, imputer in self.imputers.items()]
        fit, blots = f"glm({self.formula}, {GLM_FAMILIES[self.family]}, one)", "NULL"
        if self.design:
            setup.append(f'p[, "{self.design["cluster"]}"] <- 0')
            design = "svydesign(~{cluster}, strata = ~{strata}, weights = ~{weights}, nest = TRUE, data = one)"
            fit = f"svyglm({self.formula}, {design.format(**self.design)}, family = {GLM_FAMILIES[self.family]})"
        if shift:
            setup.append(f'methods["{shift[0]}"] <- paste0("mnar.", methods["{shift[0]}"])')
            blots = f'list({shift[0]} = list(ums = "{shift[1]}"))'
        timed = (
            f"i <- mice(d, {imputations}, methods, p, blots = {blots}, maxit = 10, printFlag = FALSE, seed = 1); "
            f'mean(sapply(complete(i, "all"), function(one) coef({fit})[[2]]))'
        )
        return r("\n".join(setup), timed, "mice")


def _vector(items):
    return "c(" + ", ".join(f'"{item}"' for item in items) + ")"


def typed(**names):
    return {name: {"type": kind} for kind, listed in names.items() for name in listed.split()}


def run_plan(plan):
    """For `harness.python`: the estimate and standard error of the first term."""
    import pandas as pd

    import prespec

    frame = pd.read_csv(plan.pop("data")["path"])

    def work():
        term = prespec.run(plan, frame, workers=1).analyses["a"]["estimates"][1]
        return term["estimate"], term["se"]

    return work


COHORT = Job(
    SHARED_DATA / "mnar_100k.csv.gz",
    typed(binary="y w d z1 z3 a1 a2", continuous="x z2"),
    "y ~ x + z1 + z2 + z3 + w",
    "logistic",
    {"y": "logistic", "x": "normal", "w": "logistic", "d": "logistic"},
)
