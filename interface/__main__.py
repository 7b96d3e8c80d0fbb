"""`python -m prespec` is the `prespec` command."""

from prespec.cli import app

app(prog_name="prespec")
