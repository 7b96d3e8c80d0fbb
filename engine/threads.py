"""Keep linear algebra on one thread: a sum that is shared between threads rounds by their number."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import get_cached_controller

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""What a library reads as it loads."""


@contextmanager
def one_thread() -> Iterator[None]:
    """This also holds for a library that first loads within the block, as scipy's own BLAS may."""
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    threads = {pool.user_api: pool.num_threads for pool in get_cached_controller().lib_controllers}
    os.environ.update(ONE_THREAD)
    try:
        with get_cached_controller().limit(limits=1):
            yield
    finally:
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)
        get_cached_controller().limit(limits=threads)  # the newcomers get as many as the others have
