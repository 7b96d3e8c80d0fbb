"""The public API for plugins: all that declaring a method needs. It imports no numeric library.

Import `prespec.engine.api.numeric` inside `run`, or in a module that `run` imports.
"""

from prespec.engine.checking.models import outcome_type
from prespec.engine.contract.family import Coefficients, Family, Regression
from prespec.engine.contract.hooks import hookimpl
from prespec.engine.contract.method import DataRule, Method, Needs, Request, Validity
from prespec.engine.contract.result import Estimate, Exclusion, Findings, JointTest, Result, Supplied
from prespec.engine.prose import in_words, model_in_words, terms_in_words, variance_in_words
from prespec.engine.report.blocks import (
    Block,
    Bullets,
    Column,
    Figure,
    Heading,
    HeatMap,
    Panel,
    Paragraph,
    Series,
    Table,
)
from prespec.engine.report.digits import counted, p_stated
from prespec.engine.selection.rules import selection_rules
from prespec.engine.weighting.options import WeightingOptions, calibration_in_words, calibration_problems
from prespec.spec_schema import limits
from prespec.spec_schema.analysis import Options, Select
from prespec.spec_schema.base import Integer, Section, Text, Texts
from prespec.spec_schema.dependencies import ancestry, inputs_of, sources
from prespec.spec_schema.fields import Condition, Expr, Expression, Formula, Terms, VariableName, VariableNames
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.priors import Deltas, Prior, delta_problems
from prespec.spec_schema.problems import AnalysisFailure, Mistake, Problem, Refusal, did_you_mean, listed
from prespec.spec_schema.syntax import Call, Name, Node, names_in
from prespec.spec_schema.terms import Term, TermList, as_spline
from prespec.spec_schema.variables import Variable, VariableType

__all__ = [
    "AnalysisFailure",
    "Block",
    "Bullets",
    "Call",
    "Coefficients",
    "Column",
    "Condition",
    "DataRule",
    "Deltas",
    "Estimate",
    "Exclusion",
    "Expr",
    "Expression",
    "Family",
    "Figure",
    "Findings",
    "Formula",
    "Heading",
    "HeatMap",
    "Integer",
    "JointTest",
    "Method",
    "Mistake",
    "ModelSpec",
    "Name",
    "Needs",
    "Node",
    "Options",
    "Panel",
    "Paragraph",
    "Plan",
    "Prior",
    "Problem",
    "Refusal",
    "Regression",
    "Request",
    "Result",
    "Section",
    "Select",
    "Series",
    "Supplied",
    "Table",
    "Term",
    "TermList",
    "Terms",
    "Text",
    "Texts",
    "Validity",
    "Variable",
    "VariableName",
    "VariableNames",
    "VariableType",
    "WeightingOptions",
    "ancestry",
    "as_spline",
    "calibration_in_words",
    "calibration_problems",
    "counted",
    "delta_problems",
    "did_you_mean",
    "hookimpl",
    "in_words",
    "inputs_of",
    "limits",
    "listed",
    "model_in_words",
    "names_in",
    "outcome_type",
    "p_stated",
    "selection_rules",
    "sources",
    "terms_in_words",
    "variance_in_words",
]
