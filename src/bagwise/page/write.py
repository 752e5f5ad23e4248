"""Writing the page: one HTML file that holds its own styles, code and scores."""

import base64
import hashlib
import html
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template

from bagwise.files import atomic
from bagwise.media.exports import Found
from bagwise.media.previews import Details, Previews
from bagwise.page.content import PageContent
from bagwise.page.payload import blocks, details_line
from bagwise.parallel import run_jobs

_PREVIEWS = "page"
_SECONDS_A_BAG = 0.002

# A page opened from disk may not import modules, so these are joined into one, in this order.
_SCRIPTS = (
    "dom", "search", "data", "state", "ranking", "places", "storage", "marks", "sheet", "player",
    "timeline", "photo", "parts", "results", "tag-view", "check-view", "browse-view",
    "timeline-stage", "photo-stage", "file-view", "review-view", "summary-view", "app",
)  # fmt: skip


def write_page(
    content: PageContent, folder: Path, *, out: Path | None = None, workers: int = 1
) -> Path:
    """Write `index.html` in `folder`, and in `page/` beside it the previews that it needs.

    Args:
        out: where they will be opened, if they are to be moved there. Links are relative to it,
            and the previews there are reused for files that have not changed.
    """
    out = out or folder
    data = blocks(content, out)
    if content.details:
        data["details"] = _details(content, folder, out, workers)
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    page = Template(_asset("index.html")).substitute(
        title=html.escape(content.source.resolve().name),
        style=_asset("style.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data="\n".join(
            f'<script type="text/plain" id="data-{name}">{text}</script>'
            for name, text in data.items()
        ),
    )
    with atomic(folder / "index.html") as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return folder / "index.html"


def _details(content: PageContent, folder: Path, out: Path, workers: int) -> str:
    """Write the previews, and return a line for each bag."""
    with atomic(folder / _PREVIEWS) as draft:
        draft.mkdir()
        previews, details = Previews(draft, out / _PREVIEWS), content.details
        assert details
        jobs = (
            partial(_line, details(bag), found, previews) for bag, found in enumerate(content.found)
        )
        count, seconds = len(content.found), _SECONDS_A_BAG * len(content.found)
        label = "Writing the page"
        return "\n".join(run_jobs(jobs, count, workers=workers, label=label, seconds=seconds))


def _line(details: Details, found: Found, previews: Previews) -> str:
    return details_line(details(found, previews))


def _asset(name: str) -> str:
    return (files("bagwise.page") / "assets" / name).read_text(encoding="utf-8")
