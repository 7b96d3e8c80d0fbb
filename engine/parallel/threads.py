"""Keep linear algebra on one thread: a sum that is shared between threads rounds by their number."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import get_cached_controller

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""What a library reads as it loads."""

_turn, _limit, _open_blocks = threading.RLock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit belongs to the whole process, so it lasts until the last such block, in any thread, has ended."""
    global _open_blocks
    with _turn:
        if not _open_blocks:
            _limit.enter_context(_limited())
        _open_blocks += 1
    try:
        yield
    finally:
        with _turn:
            _open_blocks -= 1
            if not _open_blocks:
                _limit.close()


@contextmanager
def _limited() -> Iterator[None]:
    """This also holds for a library that first loads within the block, as scipy's own BLAS may.

    Afterwards such a newcomer gets as many threads as the others of its kind.
    """
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    pools = get_cached_controller().lib_controllers
    threads = {key: pool.num_threads for pool in pools for key in (pool.user_api, pool.filepath)}
    os.environ.update(ONE_THREAD)
    get_cached_controller().limit(limits=1)
    try:
        yield
    finally:
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)
        get_cached_controller().limit(limits=threads)
