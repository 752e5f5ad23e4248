"""Pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

NOT_RUN = "not run"
UNDEFINED = "\N{EN DASH}"


def text(words: object) -> str:
    """Users' words, with nothing in them that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>|&!#~$])", r"\\\1", " ".join(str(words).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> str:
    """A table whose first `labels` columns are words, and whose others are figures."""
    rule = [":--"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("bagwise.report"),
        undefined=StrictUndefined,
        autoescape=template.endswith(".html"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(**values)
