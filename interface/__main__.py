"""The `prespec` command, also run as `python -m prespec`."""

import atexit
import gc
import os

from prespec.cli import app
from prespec.engine.parallel.threads import ONE_THREAD


def main() -> None:
    """Set the process up for a short life, most of which would otherwise go on loading and unloading libraries."""
    os.environ.update(ONE_THREAD)
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="prespec")


if __name__ == "__main__":
    main()
