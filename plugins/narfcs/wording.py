"""A delta in words. No numeric library."""

from math import exp

from prespec.engine.api import Prior, Request, in_words
from prespec.plugins.narfcs.options import NarfcsOptions


def delta_name(request: Request[NarfcsOptions], name: str, prior: Prior) -> str:
    """As in "sector (farming) where age > 50"."""
    return (
        request.label(name)
        + (f" ({prior.level})" if prior.level else "")
        + (f" where {in_words(request.plan, prior.where.tree)}" if prior.where else "")
    )


def stated_prior(prior: Prior) -> str:
    """The prior as the plan gives it."""
    if prior.fixed is not None:
        return f"fixed at {prior.fixed:g}"
    [(kind, values)] = prior.model_dump(exclude_none=True, exclude={"where", "level"}).items()
    kinds = {"grid": "varied on a grid", "calibrate": "calibrated to the variable's mean"}
    return f"{kinds.get(kind, kind)} ({', '.join(f'{key} {value:g}' for key, value in values.items())})"


def scale_of(request: Request[NarfcsOptions], name: str) -> str:
    """The link of the variable's imputer."""
    if imputer := request.options.imputers.get(name):
        return str(request.imputers[imputer].link)
    variable = request.plan.variables[name]
    return "logit" if variable.level_names else "log" if variable.type == "count" else "identity"


def _quantity(request: Request[NarfcsOptions], name: str, prior: Prior) -> str:
    """What a delta raises."""
    variable, label = request.plan.variables[name], request.label(name)
    if variable.type == "ordinal":
        return f"odds of a higher level of {label}"
    if variable.level_names:
        level = prior.level or variable.event
        return f"odds of {label} ({level})" if level else f"odds of {label}"
    return f"mean of {label}"


def meaning(request: Request[NarfcsOptions], name: str, prior: Prior) -> str:
    """A clause on the scale and the sign."""
    log = "" if scale_of(request, name) == "identity" else "log "
    return (
        f"it is added to the {log}{_quantity(request, name, prior)} among those whose value is missing, so a positive "
        "delta puts them above otherwise similar people whose value was observed."
    )


def consequence(request: Request[NarfcsOptions], name: str, prior: Prior, delta: float) -> str:
    """A sentence on one value of delta; empty at 0."""
    if delta == 0:
        return ""
    quantity, way = _quantity(request, name, prior), "higher" if delta > 0 else "lower"
    if scale_of(request, name) == "identity":
        size = f"{abs(delta):.4g} {request.plan.variables[name].unit or 'units'} {way}"
    else:
        size = f"{way}: multiplied by {exp(min(delta, 700)):.3g}"
    value = f"{delta:+.4g}".replace("-", "−")
    return f"At {value}, their {quantity} {'are' if quantity.startswith('odds') else 'is'} {size}."
