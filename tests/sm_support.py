"""Generated data for selection models, and a way to reach a model's insides."""

from support import plan_of

import prespec
from prespec.engine.contract.task import Task
from prespec.engine.parallel.executor import Executor
from prespec.inputs import checked_plan, workbench
from prespec.plugins.sm.fitting import Fitter

CODEBOOK_KEYS = ("type", "levels", "derive", "applies_if", "otherwise")


def continuous(mean=0, sd=1, **keys):
    return {"type": "continuous", "mean": mean, "sd": sd, **keys}


def binary(logit=0, **keys):
    return {"type": "binary", "logit": logit, **keys}


def normal(mean, sd):
    return {"normal": {"mean": mean, "sd": sd}}


def case(variables, missing, formula, family, delta, rows=600, model=None, **options):
    """A plan whose outcome is y, and data for it. A mechanism given as text is the log odds of being missing."""
    mechanisms = {name: {"logit": given} if isinstance(given, str) else given for name, given in missing.items()}
    data = prespec.generate({"variables": variables, "missing": mechanisms}, rows=rows, seed=3)
    codebook = {name: {k: v for k, v in entry.items() if k in CODEBOOK_KEYS} for name, entry in variables.items()}
    analysis = {"method": "sm", "delta": {"y": delta}, **options}
    return plan_of(codebook, formula, analysis, family, model), data


def fitter_of(plan, data):
    checked = checked_plan(plan)
    return Fitter(Task(checked.requests["a"], workbench(checked, data, ["a"]), Executor(1)))
