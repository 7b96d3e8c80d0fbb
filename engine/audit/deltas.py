"""Find the priors for delta in any method's options."""

from collections.abc import Iterator

from prespec.spec_schema.analysis import Options
from prespec.spec_schema.priors import Prior


def priors_in(options: Options) -> Iterator[tuple[str, Prior]]:
    """Each prior, with the variable that it shifts."""
    for _, value in options:
        for name, priors in value.items() if isinstance(value, dict) else ():
            if isinstance(priors, tuple):
                yield from ((name, prior) for prior in priors if isinstance(prior, Prior))
