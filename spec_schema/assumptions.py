"""The `assumptions` section: why values are missing, in the author's view."""

from typing import Literal

from prespec.spec_schema.base import Section, Text, Texts


class Assumptions(Section):
    """The assumed missingness mechanism."""

    mechanism: Literal["mcar", "mar", "mnar"] | None = None
    """Missing completely at random, at random, or not at random."""
    justification: Text | None = None
    """Why that is plausible, for the report."""
    dag: Texts = ()
    """The edges of the missingness graph, such as `bmi -> missing(bmi)`."""
    unmeasured: Texts = ()
    """Nodes of the graph that are not variables."""
