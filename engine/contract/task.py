"""What a method is given to work with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic

import numpy as np

from prespec.engine.contract.family import Family
from prespec.engine.contract.method import OptionsT, Request
from prespec.engine.contract.result import Supplied
from prespec.engine.data.study import Study
from prespec.engine.data.supplied import with_supplied
from prespec.engine.model import Model
from prespec.engine.parallel.executor import Done, Executor, Shared, Unit
from prespec.engine.stats.arrays import Mask
from prespec.engine.stats.inference import Inference
from prespec.engine.stats.streams import Streams
from prespec.spec_schema.plan import ModelSpec


@dataclass
class Workbench:
    """A study, with the work that its analyses share done once."""

    study: Study
    _models: dict[ModelSpec, Model] = field(default_factory=dict)
    _complete_records: dict[Model, tuple[Inference, Mask]] = field(default_factory=dict)

    def receive(self, supplier: str, supplied: Mapping[str, Supplied]) -> None:
        """Go on with a study that holds the variables which this analysis supplied."""
        if (study := with_supplied(self.study, supplier, supplied)) is not self.study:
            self.study, self._models, self._complete_records = study, {}, {}

    def updated(self, request: Request[OptionsT]) -> Request[OptionsT]:
        """The request, with the levels that suppliers have named so far in its plan's variables."""
        return replace(request, plan=request.plan.model_copy(update={"variables": self.study.codebook.variables}))

    def model(self, spec: ModelSpec, family: Family) -> Model:
        if spec not in self._models:
            self._models[spec] = Model(spec, family, self.study.codebook, self.study.columns)
        return self._models[spec]

    def complete_records(self, model: Model) -> Inference:
        return self._fitted(model)[0]

    def complete_rows(self, model: Model) -> Mask:
        """The rows that `complete_records` used."""
        return self._fitted(model)[1]

    def _fitted(self, model: Model) -> tuple[Inference, Mask]:
        if model not in self._complete_records:
            frame, domain = model.frame(self.study.columns), model.in_domain(self.study.columns)
            self._complete_records[model] = frame.estimate(self.study.design, domain), frame.rows
        return self._complete_records[model]


@dataclass(frozen=True)
class Task(Generic[OptionsT]):
    """A request together with the data."""

    request: Request[OptionsT]
    bench: Workbench
    executor: Executor = field(default_factory=Executor)
    quick: bool = False
    """A draft is wanted: use few draws."""
    estimates_only: bool = False
    """Only `Result.findings` will be read, as in a simulation: diagnostics may be skipped, but never a check."""

    @property
    def options(self) -> OptionsT:
        return self.request.options

    @property
    def study(self) -> Study:
        return self.bench.study

    @property
    def confidence(self) -> float:
        return self.request.plan.report.confidence

    @cached_property
    def model(self) -> Model:
        return self.bench.model(self.request.spec, self.request.family)

    def complete_records(self) -> Inference:
        """The model fitted to its complete rows."""
        return self.bench.complete_records(self.model)

    @property
    def streams(self) -> Streams:
        return Streams(self.request.plan.seed, self.request.name)

    def rng(self, *key: int) -> np.random.Generator:
        return self.streams.rng(*key)

    def map(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit], label: str
    ) -> Iterator[Done]:
        """`function(shared, unit)` for each unit, in order, on all workers. Share `streams`, never the task."""
        return self.executor.map(function, shared, units, f"{self.request.name}: {label}")
