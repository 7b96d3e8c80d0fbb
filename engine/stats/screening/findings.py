"""What the screen found, for the method that asked and for the report."""

from dataclasses import dataclass, replace
from typing import Any

from prespec.engine.api.screening import FAMILY_WISE_LEVEL, ScreenMode
from prespec.engine.report.blocks import Block, Column, Paragraph, Table
from prespec.engine.stats.screening.rule import Evidence
from prespec.engine.stats.screening.terms import FoundTerm
from prespec.spec_schema.problems import listed

MOST_TERMS = 10
"""For each target."""


@dataclass(frozen=True)
class Screened:
    """The findings for one incomplete variable, strongest first."""

    name: str
    label: str
    rows: int
    found: tuple[Evidence, ...]
    left_out: tuple[str, ...]
    """Predictors that are too often missing to be screened."""
    failed: bool


@dataclass(frozen=True)
class Screening:
    mode: ScreenMode
    targets: tuple[Screened, ...] = ()

    def added(self, name: str) -> tuple[FoundTerm, ...]:
        """The terms that join this variable's model."""
        targets = self.targets if self.mode == "add" else ()
        return tuple(evidence.term for target in targets if target.name == name for evidence in target.found)

    def reading(self, variables: set[str]) -> "Screening":
        """Only the terms that read one of these variables."""
        targets = (
            replace(target, found=tuple(found for found in target.found if variables & set(found.term.variables)))
            for target in self.targets
        )
        return Screening(self.mode, tuple(targets))

    @property
    def in_words(self) -> str:
        """As in "age × sex and age squared for weight; age squared for height". Empty if nothing was found."""
        return "; ".join(
            f"{listed(evidence.term.label for evidence in target.found)} for {target.label}"
            for target in self.targets
            if target.found
        )

    @property
    def sentence(self) -> str:
        """For the methods paragraph."""
        if not self.targets:
            return ""
        rule = (
            "The model for the missing values was screened for two-way interactions and curves by forward score tests "
            f"at a family-wise level of {FAMILY_WISE_LEVEL:.0%}"
        )
        if not self.in_words:
            return f"{rule}; none was found."
        return f"{rule}, which {'added' if self.mode == 'add' else 'found, but did not add,'} {self.in_words}."

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.mode == "report" and self.in_words:
            warnings.append(
                f"The data show terms that the model for the missing values lacks: {self.in_words}. "
                "They were not added, which can bias the estimates."
            )
        if full := [target.label for target in self.targets if len(target.found) == MOST_TERMS]:
            warnings.append(f"The screen stopped at its limit of {MOST_TERMS} terms for {listed(full)}.")
        if failed := [target.label for target in self.targets if target.failed]:
            warnings.append(f"The screen of {listed(failed)} is incomplete: a regression did not converge.")
        return warnings

    @property
    def details(self) -> dict[str, Any]:
        found = [
            {
                "variable": target.name,
                "term": evidence.term.label,
                "reads": evidence.term.variables,
                "columns": evidence.term.names,
                "statistic": evidence.statistic,
                "df": evidence.df,
                "p": evidence.p,
                "added": self.mode == "add",
            }
            for target in self.targets
            for evidence in target.found
        ]
        left_out = {target.name: target.left_out for target in self.targets if target.left_out}
        return {"mode": self.mode, "found": found, "not_screened": left_out}

    @property
    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self.in_words:
            fate = "were added to the model" if self.mode == "add" else "are not in the model"
            caption = f"Interactions and curves found by the screen. They {fate} for the missing values."
            columns = [Column("Incomplete variable"), Column("Term"), Column("Rows", "count")]
            columns += [Column("Chi-squared", "number"), Column("df", "integer"), Column("p", "p")]
            rows = [
                (target.label, evidence.term.label, target.rows, evidence.statistic, evidence.df, evidence.p)
                for target in self.targets
                for evidence in target.found
            ]
            note = "Each term was tested given those above it. The p-values are not adjusted for the search."
            blocks.append(Table(caption, columns, rows, note))
        if gaps := [
            f"the model of {t.label} was screened without {listed(t.left_out)}" for t in self.targets if t.left_out
        ]:
            blocks.append(Paragraph(f"The screen leaves out predictors that are too often missing: {'; '.join(gaps)}."))
        return blocks
