"""The jinja2 environment: the built-in templates, under any that the user gives."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from prespec.engine.report.escaping import markdown_block, markdown_fence, markdown_inline, printable
from prespec.spec_schema.problems import Problem, Refusal


def fill(name: str, own: Mapping[str, str], **context: Any) -> str:
    """Render a template. A fault in one of the user's `own` is a refusal."""
    try:
        return printable(_environment(tuple(own.items())).get_template(name).render(context))
    except Exception as error:
        if not own:
            raise
        hint = "Mend the template, or leave it out to use the built-in one."
        file, line = (error.name or name, error.lineno) if isinstance(error, TemplateSyntaxError) else (name, None)
        raise Refusal(Problem(f"The template cannot be used: {error}", hint, file=file, line=line)) from None


@cache
def _environment(own: tuple[tuple[str, str], ...]) -> Environment:
    """A user's templates run in a sandbox, and reach the built-in ones as `prespec/NAME`.

    Compiling takes longer than rendering, so the built-in ones are kept compiled in jinja2's folder for this user.
    """
    built_in = PackageLoader("prespec.templates", "")
    environment = (ImmutableSandboxedEnvironment if own else Environment)(
        loader=ChoiceLoader([DictLoader(dict(own)), built_in, PrefixLoader({"prespec": built_in})]),
        autoescape=lambda name: not str(name).endswith(".md.j2"),
        undefined=StrictUndefined,
        bytecode_cache=None if own else FileSystemBytecodeCache(pattern="prespec-%s.cache"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "inline": markdown_inline,
        "block": markdown_block,
        "fence": markdown_fence,
        "base64": lambda content: b64encode(content).decode(),
        "css_text": lambda text: "".join(f"\\{ord(character):06x}" for character in text),
    }
    return environment
