"""Work out a resolved expression with numpy, in three-valued logic. What is undefined, such as log(0), is NaN."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from prespec.engine.data.columns import Columns, reason_key, row_count
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.problems import Problem, Refusal, did_you_mean
from prespec.spec_schema.syntax import Call, Name, Node, Number, Quoted

_Operation = Callable[..., Any]


def _folded(operation: _Operation) -> _Operation:
    return lambda *values: reduce(operation, values)


def _finite(operation: _Operation) -> _Operation:
    return lambda *values: np.where(np.isinf(result := operation(*values)), np.nan, result)


def _strict(operation: _Operation) -> _Operation:
    """Missing wherever an operand is, although numpy gives an answer."""
    return lambda *values: np.where(reduce(np.logical_or, map(np.isnan, values)), np.nan, operation(*values))


def _decided_by(decisive: float, otherwise: _Operation) -> _Operation:
    """`and` is false if one side is, and `or` true if one side is, even when the other is missing."""
    return _folded(lambda a, b: np.where((a == decisive) | (b == decisive), decisive, otherwise(a, b)))


_OPERATIONS: dict[str, _Operation] = {
    "+": _folded(np.add),
    "-": _folded(np.subtract),
    "*": _folded(np.multiply),
    "/": _folded(_finite(np.divide)),
    "**": _finite(_strict(np.power)),
    "neg": np.negative,
    "I": lambda value: value,
    "log": _finite(np.log),
    "log2": _finite(np.log2),
    "log10": _finite(np.log10),
    "log1p": _finite(np.log1p),
    "exp": _finite(np.exp),
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceiling": np.ceil,
    "round": np.round,
    "min": _folded(np.minimum),
    "max": _folded(np.maximum),
    "==": _strict(np.equal),
    "!=": _strict(np.not_equal),
    "<": _strict(np.less),
    "<=": _strict(np.less_equal),
    ">": _strict(np.greater),
    ">=": _strict(np.greater_equal),
    "in": _strict(lambda value, *choices: reduce(np.logical_or, (value == choice for choice in choices))),
    "and": _decided_by(0.0, np.minimum),
    "or": _decided_by(1.0, np.maximum),
    "not": lambda value: 1 - value,
    "if_else": lambda test, yes, no: np.where(test == 1, yes, np.where(test == 0, no, np.nan)),
    "cut": _strict(lambda value, *edges: np.searchsorted(edges, value, side="right")),
    "recode": _strict(lambda level, *new: np.array(new)[np.nan_to_num(level).astype(np.intp)]),
}


@dataclass(frozen=True)
class Evaluator:
    """An expression as a function of columns. It may return a column itself, so never write to the result."""

    tree: Node
    reasons: Mapping[str, Sequence[str]]

    def __call__(self, columns: Columns) -> Floats:
        if isinstance(self.tree, Name):
            return columns[self.tree.name]
        with np.errstate(all="ignore"):
            values = np.asarray(self._value(self.tree, columns), dtype=np.float64)
        return values if values.ndim else np.full(row_count(columns), values)

    def _value(self, node: Node, columns: Columns) -> Any:
        match node:
            case Name(name):
                return columns[name]
            case Call("is_missing", (Name(name),)):
                return (columns[reason_key(name)] > 0).astype(np.float64)
            case Call("has_reason", (Name(name), *wanted)):
                codes = [self._reason_code(name, item.text) for item in wanted if isinstance(item, Quoted | Number)]
                return np.isin(columns[reason_key(name)], codes).astype(np.float64)
            case Call(function, arguments):
                return _OPERATIONS[function](*[self._value(argument, columns) for argument in arguments])
        return np.float64(node.text)

    def _reason_code(self, name: str, reason: str) -> int:
        reasons = self.reasons[name]
        if reason not in reasons:
            message = f"'{reason}' is not one of the reasons for which '{name}' is missing."
            hint = did_you_mean(reason, reasons) or "Declare it under 'missing', as code: reason."
            raise Refusal(Problem(message, hint, ("variables", name, "missing")))
        return reasons.index(reason) + 1
