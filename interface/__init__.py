"""Pre-specified missing-data analyses from one YAML plan."""

from prespec.api import run, validate
from prespec.auditing import diff, lock, sap, validate_install, verify
from prespec.reporting import Description, describe, report
from prespec.results import Results
from prespec.simulating import Simulated, generate, simulate
from prespec.spec_schema.problems import Problem, Refusal

__all__ = [
    "Description",
    "Problem",
    "Refusal",
    "Results",
    "Simulated",
    "describe",
    "diff",
    "generate",
    "lock",
    "report",
    "run",
    "sap",
    "simulate",
    "validate",
    "validate_install",
    "verify",
]
