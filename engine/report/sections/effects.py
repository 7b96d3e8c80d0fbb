"""Coefficients and standardised results on the scale on which a reader expects them."""

import math
from dataclasses import dataclass, replace

from prespec.engine.report import digits
from prespec.engine.report.sections.reading import Entry, Reading

_LARGEST_LOG = 700
_STEPS = {"continuous": "unit", "count": "unit", "date": "day"}


@dataclass(frozen=True)
class Scale:
    name: str
    """Such as "odds ratio"."""
    null: float | None
    """The value of no effect, where there is one."""
    exponentiate: bool = False
    factor: float = 1
    suffix: str = ""
    unit: str = ""

    @property
    def title(self) -> str:
        return self.name + (f" ({self.unit})" if self.unit else "")

    def values(self, row: Entry) -> tuple[float | None, float | None, float | None]:
        estimate, lower, upper = (self._shown(row[key]) for key in ("estimate", "lower", "upper"))
        return estimate, lower, upper

    def _shown(self, value: float | None) -> float | None:
        if value is None:
            return None
        return math.exp(min(value, _LARGEST_LOG)) if self.exponentiate else value * self.factor

    def parts(self, row: Entry) -> tuple[str, str]:
        return digits.with_interval(*self.values(row), ratio=self.null == 1, suffix=self.suffix)

    def text(self, row: Entry | None) -> str:
        centre, limits = self.parts(row) if row else (digits.NOTHING, "")
        return f"{centre} ({limits})" if limits else centre

    def side(self, row: Entry) -> int | None:
        """1 if the interval lies above the value of no effect, -1 if below, 0 if it holds it."""
        _, lower, upper = self.values(row)
        if self.null is None or lower is None or upper is None:
            return None
        return (lower > self.null) - (upper < self.null)


@dataclass(frozen=True)
class Effect:
    """One quantity, which can be looked up in any analysis of its model."""

    label: str
    scale: Scale
    part: str
    key: tuple[tuple[str, str], ...]

    def row(self, entry: Entry) -> Entry | None:
        rows = entry.get(self.part, ())
        return next((row for row in rows if all(row[key] == value for key, value in self.key)), None)


def standardised_name(name: str) -> str:
    """Never "standardised difference", which readers take to be in units of a standard deviation."""
    return name.replace(" means", " standardised means", 1) if " means" in name else f"standardised {name}"


def interval_name(reading: Reading, entry: Entry) -> str:
    """Percentiles of draws come without a test, and are not confidence limits."""
    tested = any(row["p"] is not None for row in entry["estimates"])
    return f"{reading.level} {'CI' if tested else 'interval'}"


def coefficient_scale(model: Entry | None, ratio: str | None) -> Scale:
    if ratio:
        return Scale(ratio, 1, exponentiate=True)
    if model and model["link"] == "identity":
        kind = "risk difference" if model["outcome_type"] == "binary" else "difference in means"
        return Scale(kind, 0, unit=model["unit"] or "")
    return Scale("coefficient", 0)


def coefficient(entry: Entry, model: Entry | None, term: str) -> Effect:
    label = entry["labels"].get(term, term)
    return Effect(label, coefficient_scale(model, entry["ratio"]), "estimates", (("term", term),))


def outcome_of(model: Entry) -> str:
    event = model["event"] and model["event"].casefold() not in ("yes", "true", "1")
    return str(model["outcome"]) + (f" ({model['event']})" if event else "")


def measure_of(model: Entry) -> str:
    """What a standardised mean is called."""
    if model["link"] == "log" and "offset" in model:
        return "rate"
    return "mean" if model["outcome_type"] != "binary" else "risk" if "focus" in model else "proportion"


def standardised(reading: Reading, model: Entry, margin: Entry) -> Effect:
    measure, kind, unit = measure_of(model), margin["kind"], model["unit"] or ""
    name = f"{kind} {'of' if kind == 'ratio' else 'in'} means" if measure == "mean" else f"{measure} {kind}"
    percent = measure in ("risk", "proportion")
    if kind == "mean":
        scale = Scale(measure, None, factor=100, suffix="%") if percent else Scale(measure, None, unit=unit)
    elif kind == "difference":
        scale = Scale(name, 0, factor=100 if percent else 1, unit="percentage points" if percent else unit)
    else:
        scale = Scale(name, 1)
    label = f"{reading.label(model['focus'])}: {setting_of(reading, model, margin)}" if "focus" in model else "overall"
    return Effect(label, scale, "margins", (("kind", kind), ("level", margin["level"])))


def has_levels(reading: Reading, model: Entry) -> bool:
    return "focus" in model and reading.plan["variables"][model["focus"]]["type"] not in _STEPS


def setting_of(reading: Reading, model: Entry, margin: Entry) -> str:
    """The value of the focus at which a margin is taken, or the two that it compares."""
    return str(margin["level"]) + (f" vs {margin['versus']}" if margin["versus"] and has_levels(reading, model) else "")


def is_of_complete_records(model: Entry, entry: Entry) -> bool:
    """Whether an analysis's standardised results are those of the complete records."""
    return bool(entry["margins"] == model["complete_records"].get("margins"))


def margins_of(reading: Reading, model: Entry, entry: Entry, kind: str) -> list[Effect]:
    return [standardised(reading, model, margin) for margin in entry["margins"] if margin["kind"] == kind]


def summary_effects(reading: Reading, name: str) -> list[Effect]:
    """What the summary says of a model: nothing if no analysis of it succeeded."""
    model = reading.models[name]
    done = [entry for entry in reading.analyses_of(name).values() if entry["estimates"]]
    if not done:
        return []
    effects = []
    for term in model["summary"]["terms"]:
        effect, variable = coefficient(done[0], model, term), reading.plan["variables"].get(term, {})
        per = None if "unit" in variable else _STEPS.get(variable.get("type"))
        effects.append(replace(effect, label=f"{effect.label} (per {per})") if per else effect)
    if model["summary"]["standardised"]:
        fullest = max(done, key=lambda entry: len(entry["margins"]))
        effects[:0] = margins_of(reading, model, fullest, "difference" if "focus" in model else "mean")
    return effects or [coefficient(done[0], model, term) for term in done[0]["focus"]]
