"""The pluggy hooks. They only register things, so the order of plugins never matters."""

from collections.abc import Iterable
from typing import Any

import pluggy

from prespec.engine.contract.family import Family
from prespec.engine.contract.method import Method
from prespec.engine.stats.imputation.imputer import Imputer

GROUP = "prespec"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def prespec_methods() -> Iterable[Method[Any]]:
    """The missing-data methods that the plugin adds."""
    return ()


@hookspec
def prespec_families() -> Iterable[Family]:
    """The families of analysis models that the plugin adds."""
    return ()


@hookspec
def prespec_imputers() -> Iterable[Imputer]:
    """The imputers that the plugin adds."""
    return ()
