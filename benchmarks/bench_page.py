"""The page, on random scores: writing it, and using it in Chromium."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Cost, cpu_seconds
from playwright.sync_api import sync_playwright

from bagwise.bags import Bags
from bagwise.media.exports import Found
from bagwise.page.content import PageContent, Questions, Trust
from bagwise.page.questions import least_sure, likely_missing, likely_wrong
from bagwise.page.write import write_page

TAGS, CLIPS_A_FILE = 40, 25
VIEWS = (
    "#tag/7",
    "#browse",
    "#file/3",
    "#check/7",
    "#like/3/7",
    "#review/0",
    "#review/2",
    "#summary",
)
TIME_A_VIEW = """(address) => new Promise((done) => {
    const start = performance.now();
    onhashchange = () => setTimeout(() => done(performance.now() - start));
    location.hash = address;
})"""


def costs():
    with tempfile.TemporaryDirectory() as scratch:
        for n_clips in (1_000, 100_000, 1_000_000):
            content = _music(Path(scratch), n_clips)
            ours, page = cpu_seconds(partial(write_page, content, Path(scratch, "out")))
            notes = f"{page.stat().st_size / 1e6:.1f} MB; {_in_browser(page)}"
            yield Cost(f"Write the page for {n_clips:,} clips and {TAGS} tags", notes, ours)


def _music(source, n_clips):
    random, n_files = np.random.default_rng(0), n_clips // CLIPS_A_FILE
    scores = random.random((n_clips, TAGS), np.float32) ** 8
    labels = random.random((n_files, TAGS)) < 0.2
    starts = 10.0 * (np.arange(n_clips) % CLIPS_A_FILE)
    refined = scores * labels.repeat(CLIPS_A_FILE, axis=0)
    layout = Bags(starts, np.arange(n_files + 1) * CLIPS_A_FILE)
    of_files = scores[::CLIPS_A_FILE], labels, np.ones_like(labels)
    return PageContent(
        kind="audio",
        source=source,
        names=[f"artist {n // 40}/album {n // 10}/{n}.mp3" for n in range(n_files)],
        offsets=layout.offsets,
        tags=[f"tag {n}" for n in range(TAGS)],
        scores=scores,
        refined=refined,
        bag_scores=scores[::CLIPS_A_FILE],
        presence=labels,
        stated=labels,
        found=[Found.reaching(each, 0.5) for each in np.split(refined, n_files)],
        finds=lambda _, found: np.column_stack(found[:4]) * (1, 10, 10, 1),
        trust=[Trust(50, 0.9, True, "good")] * TAGS,
        questions=Questions(
            least_sure(refined, layout, {}), likely_missing(*of_files), likely_wrong(*of_files)
        ),
        embedding=random.uniform(-0.3, 0.3, (n_clips, 32)).astype(np.float16),
        columns={"starts": starts, "ends": starts + 10},
        details=lambda _: lambda *_: {},
    )


def _in_browser(path):
    chromium = shutil.which("chromium")
    if not chromium:
        return "not opened, as chromium is not on PATH"
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto(path.as_uri())
        page.wait_for_selector("h1")
        opening = page.evaluate("performance.now()")
        slowest = max(page.evaluate(TIME_A_VIEW, address) for address in VIEWS)
    return f"opens in {opening / 1000:.1f} s, slowest view {slowest / 1000:.2f} s (wall time)"
