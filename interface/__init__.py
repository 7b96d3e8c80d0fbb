"""Pre-specified missing-data analyses from one YAML plan."""

from prespec.api import run, validate
from prespec.results import Results
from prespec.simulating import Simulated, generate, simulate
from prespec.spec_schema.problems import Problem, Refusal

__all__ = ["Problem", "Refusal", "Results", "Simulated", "generate", "run", "simulate", "validate"]
