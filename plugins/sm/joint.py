"""The joint model on the rows of the domain: its sub-models, compiled to indices that the kernel reads."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import gammaln

from prespec.engine.api import Name, Refusal, Term, TermList
from prespec.engine.api.numeric import (
    Codebook,
    Codes,
    Columns,
    Floats,
    Link,
    Mask,
    Overlay,
    Recipe,
    Rows,
    Task,
    is_selective,
    mean_of,
    observed,
)
from prespec.plugins.sm.factorisation import Factorisation, Step
from prespec.plugins.sm.kernel import CATEGORICAL, NORMAL, POISSON, Program
from prespec.plugins.sm.options import SelectionOptions
from prespec.plugins.sm.posterior import Scales
from prespec.plugins.sm.submodel import Submodel, Target

MOST_PARAMETERS = 1_000
LEAST_SEEN = 0.2
"""How often a default predictor of being observed must be seen without the outcome, against with it."""
IMPOSSIBLE = -1e100
"""The log weight of a completion that contradicts the data."""

_LINKS: dict[int, Link] = {NORMAL: "identity", POISSON: "log", CATEGORICAL: "logit"}


class Joint:
    """Its parameters are the standardised coefficients of each sub-model in turn, then the deltas."""

    def __init__(self, task: Task[SelectionOptions]) -> None:
        self.plan = plan = Factorisation(task.request)
        domain = task.model.domain(task.study.columns)
        self.used = domain == 1
        self.codebook = Codebook(plan.variables, task.model.codebook.reasons, task.model.codebook.held)
        self.columns = Rows(task.study.columns, self.used)
        self.weights = task.study.design.weights[self.used] / task.study.design.weights[self.used].mean()
        self._skipped = {name: rows[self.used] for name, rows in task.study.not_applicable.items()}
        self.missing = {name: int(np.isnan(self.columns[name]).sum()) for name in plan.variables}
        telling = [
            source
            for source, covariate in plan.complete_sources(self.missing)
            if is_selective(self.columns[source], np.isnan(self.columns[covariate]))
        ]
        spec, link, steps = task.model.spec, task.model.family.link, plan.steps(self.missing, telling)
        defaults = steps[-1].terms if task.options.response is None else TermList()
        self.lost_with_outcome = TermList.of(filter(self._is_lost_with_outcome, defaults))
        """The terms that were left out of the default model of being observed."""
        steps[-1] = replace(steps[-1], terms=steps[-1].terms - self.lost_with_outcome + plan.lost_gates(self.missing))
        targets = [self._target(step, link) for step in steps]
        self.outcome_index = index = [step.role for step in steps].index("outcome")
        self.is_direct = _LINKS[targets[index].family] == link and not self._is_gated(plan.outcome)
        """Whether the outcome's sub-model is the analysis model. If not, that is fitted to completed data."""
        self._offset = task.model.offset if self.is_direct else None
        if spec.offset and not self.is_direct:
            steps[index] = replace(steps[index], terms=TermList.of([*steps[index].terms, Term((spec.offset.tree,))]))
        self.filled = self._filled(steps[:-1], targets[:-1], task.rng(0))
        knots_from = Rows(task.study.columns, domain != 0)  # as for the analysis model, so that splines agree
        recipes = [Recipe(step.terms, self.codebook, knots_from) for step in steps]
        _check_size(task, recipes, targets)
        self.submodels = list(map(self._submodel, steps, targets, recipes))
        self.outcome = self.submodels[index]
        self.priors = task.options.delta[plan.outcome]
        self._subgroups = [prior.where and self.codebook.compile(prior.where) for prior in self.priors]
        self._compile()

    def expected_outcomes(self, columns: Columns, coefficients: Floats) -> Floats:
        """In completed rows of the domain, if the outcome's sub-model is not direct. NaN where it does not apply."""
        outcome = self.outcome
        eta = outcome.recipe.matrix(columns)[:, outcome.kept] @ coefficients[self.coefficients_of[self.outcome_index]]
        return np.where(self._applies(self.plan.outcome, columns), mean_of(eta, _LINKS[outcome.target.family]), np.nan)

    def _is_lost_with_outcome(self, term: Term) -> bool:
        """Its coefficient would then be a second delta, which only the form of the sub-models could tell."""
        lacking = np.isnan(self.columns[self.plan.outcome])
        seen = observed(self.columns, term.variables)
        return bool(seen[lacking].sum() < LEAST_SEEN * seen[~lacking].mean() * lacking.sum())

    def _applies(self, name: str, columns: Columns, rows: Codes | slice = slice(None)) -> Mask:
        """Where skip logic leaves a variable open, or may do so. `columns` hold just these rows."""
        gate = self.codebook.rules[name].gate if name in self.codebook.rules else None
        applies = gate(columns) != 0 if gate else np.ones(len(columns[name]), dtype=bool)
        return np.asarray(applies & ~self._skipped[name][rows] if name in self._skipped else applies)

    def _is_gated(self, name: str) -> bool:
        gate = self.plan.variables[name].applies_if
        may_close = gate is not None and np.isnan(self.codebook.compile(gate)(self.columns)).any()
        return bool(may_close or not self._applies(name, self.columns).all())

    def _target(self, step: Step, link: str | None) -> Target:
        name, scale = step.variable, self.plan.scale_of(step.variable)
        if step.role == "response":
            family, values = CATEGORICAL, observed(self.columns, [name]).astype(float)
        elif self.plan.variables[name].level_names:
            family, values = CATEGORICAL, self.columns[name]
        else:
            family = POISSON if step.role == "outcome" and link == "log" else NORMAL
            values = self.codebook.compile(scale)(self.columns)
        return Target(scale, family, np.where(self._applies(name, self.columns), values, np.nan))

    def _filled(self, steps: list[Step], targets: list[Target], rng: np.random.Generator) -> Columns:
        changed = {}
        for step, target in zip(steps, targets, strict=True):
            values = self.columns[step.variable].copy()
            values[np.isnan(values)] = rng.choice(values[~np.isnan(target.values)], self.missing[step.variable])
            changed[step.variable] = values
        return self.codebook.refresh(self.columns, changed)

    def _submodel(self, step: Step, target: Target, recipe: Recipe) -> Submodel:
        offset = self._offset(self.filled) if self._offset and step.role == "outcome" else 0 * self.weights
        return Submodel(
            step, target, recipe, self.codebook, self.filled, offset, self._applies(step.variable, self.filled)
        )

    def _compile(self) -> None:
        """Number the columns and the coefficients. An offset is a column whose coefficient is always 1."""
        self._places: dict[object, int] = {"log weight": 0}
        table, ends = [], [0]
        columns: list[int] = []
        shifts, matrices, starts, is_log_sd = [], [], [], []
        self.coefficients_of: list[slice] = []
        """Each sub-model's first linear predictor."""

        def place(key: object) -> int:
            return self._places.setdefault(key, len(self._places))

        for index, submodel in enumerate(self.submodels):
            first, role = len(ends) - 1, submodel.step.role
            predictors = submodel.predictors(observed(self.columns, submodel.step.terms.variables))
            self.coefficients_of.append(slice(ends[-1], ends[-1] + len(submodel.kept)))
            own = list(map(place, submodel.names))  # also where one level leaves no predictor
            for number, predictor in enumerate(predictors):
                columns += own[: len(predictor.columns)]
                shifts.append(predictor.shift)
                matrices.append(predictor.matrix)
                starts.append(predictor.start)
                is_log_sd += [submodel.target.family == NORMAL and number == 1] * len(predictor.start)
                if role == "outcome" and self._offset and number == 0:
                    columns.append(place(("offset",)))
                    shifts.append(np.ones(1))
                    matrices.append(np.zeros((1, 0)))
                if role == "response":
                    count = len(self._subgroups)
                    columns += (place(("delta", number)) for number in range(count))
                    shifts.append(np.zeros(count))
                    matrices.append(np.eye(count))
                    starts.append(np.zeros(count))
                ends.append(len(columns))
            applies = ("applies", index) if self._is_gated(submodel.step.variable) else submodel.names[0]
            table.append([submodel.target.family, first, len(ends) - 1, place(("target", index)), place(applies)])
        self.program = Program(*(np.array(part, dtype=np.int64) for part in (table, ends, columns)))
        self.scales = Scales(np.concatenate(shifts), block_diag(*matrices), np.array(is_log_sd))
        self.start = np.concatenate(starts)

    def deltas(self, coefficients: Floats) -> Floats:
        """Coefficients lie along the last axis."""
        return coefficients[..., -len(self._subgroups) :]

    def residual_sd(self, index: int, coefficients: Floats) -> float:
        """Of a normal sub-model."""
        return float(np.exp(coefficients[self.program.predictors[self.program.submodels[index, 1] + 1]]))

    def completed(self, rows: Codes, drawn: Mapping[int, Floats]) -> Overlay:
        """The rows (which may repeat), with values on the modelled scale put in for sub-models' variables."""
        changed = {
            self.submodels[m].step.variable: self.submodels[m].target.stored(values) for m, values in drawn.items()
        }
        return self.codebook.refresh(Rows(self.columns, rows), changed)

    def cells(self, rows: Codes, drawn: Mapping[int, Floats]) -> Floats:
        """Every column of the program (column, cell) for these completions, the first being a log weight.

        A completion is impossible if it leaves a term undefined, or closes the gate of a question that was answered.
        Where it closes the gate of an unanswered one, the value drawn is idle and takes a density of its own.
        """
        columns = self.completed(rows, drawn)
        cells = np.zeros((len(self._places), len(rows)))
        for key, values in self._values(rows, columns):
            cells[self._places[key]] = values
        impossible = ~np.isfinite(cells).all(axis=0)
        for name in self.codebook.rules.keys() & columns.replaced.keys():
            answers = self.columns[name][rows]
            impossible |= (answers != columns[name]) & ~np.isnan(answers)
        cells[:, impossible] = 0
        for index, submodel in enumerate(self.submodels):
            applies = cells[self.program.submodels[index, 4]]
            if submodel.target.family == POISSON:
                cells[0] -= applies * gammaln(cells[self._places["target", index]] + 1)
            if index in drawn and ("applies", index) in self._places:
                cells[0] += (1 - applies) * submodel.idle_log_density(drawn[index])
        cells[0, impossible] = IMPOSSIBLE
        return cells

    def _values(self, rows: Codes, columns: Columns) -> Iterator[tuple[object, Floats]]:
        done: set[str] = set()
        for index, submodel in reversed(list(enumerate(self.submodels))):
            recipe, name = submodel.recipe, submodel.step.variable
            if wanted := [int(column) for column in submodel.kept if recipe.names[column] not in done]:
                names = [recipe.names[column] for column in wanted]
                yield from zip(names, recipe.matrix(columns, wanted).T, strict=True)
                done.update(names)
            applies = self._applies(name, columns, rows)
            if ("applies", index) in self._places:
                yield ("applies", index), applies.astype(float)
            if submodel.step.role == "response":
                values = submodel.target.values[rows]
            else:
                values = self.modelled_values(submodel, columns)
            if submodel.target.family == CATEGORICAL:
                values = np.searchsorted(submodel.levels, values).astype(float)
            yield ("target", index), np.where(applies, values, 0)
        if self._offset:
            yield ("offset",), self._offset(columns)
        centred = self.modelled_values(self.outcome, columns) - self.outcome.centre
        for number, subgroup in enumerate(self._subgroups):
            yield ("delta", number), centred * subgroup(columns) if subgroup else centred

    def modelled_values(self, submodel: Submodel, columns: Columns) -> Floats:
        scale = submodel.target.scale
        return columns[scale.name] if isinstance(scale, Name) else self.codebook.compile(scale)(columns)


def _check_size(task: Task[SelectionOptions], recipes: list[Recipe], targets: list[Target]) -> None:
    count = sum(
        len(recipe.names) * max(len(target.levels) - 1, 1) for recipe, target in zip(recipes, targets, strict=True)
    )
    if count > MOST_PARAMETERS:
        message = f"The sub-models have {count:,} coefficients, over the limit of {MOST_PARAMETERS:,}."
        raise Refusal(task.request.problem(message, "Use fewer auxiliaries, merge levels, or use narfcs."))
