"""The tables of a study under the music paper's protocol."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from bagwise.evaluation.significance import combined_f_test
from bagwise.report.findings import Findings
from bagwise.report.markdown import table, text
from bagwise.report.published import MUSIC, music_figure

_LEVEL = 0.05
_PAPERS_GAP = 0.06  # what the caption of its Figure 1 calls significant


def music_sections(found: Findings) -> dict[str, Any]:
    is_papers = found.study.dataset == "majorminer" and found.has("mi-svm", "test_accuracy")
    miles = [name for name in found.learners if name.startswith("miles")]
    nested = [entry.name for entry in found.study.fitted if entry.track_share]
    return {
        "recovery": _table(found, found.learners, "recovery_accuracy", beside_paper=is_papers),
        "test": _table(found, found.learners, "test_accuracy", beside_paper=is_papers),
        "departures": _departures(found) if is_papers else None,
        "test_auc": _table(found, found.learners, "test_auc"),
        "within_bag_auc": _table(found, found.learners, "within_bag_auc"),
        "miles": miles and _side_by_side(found, miles, ["test_accuracy", "bag_accuracy"]),
        "nested": nested and found.has("refiner", "test_auc") and _gains(found, nested),
        "differences": _differences(found),
    }


def _table(found: Findings, learners: list[str], metric: str, *, beside_paper: bool = False) -> str:
    def cell(learner: str, granularity: str) -> str:
        ours = found.cell(learner, metric, granularity, percent=metric.endswith("accuracy"))
        theirs = music_figure(metric, learner, granularity) if beside_paper else None
        return f"{ours} *({theirs:.1f})*" if theirs else ours

    levels = found.study.granularities
    shown = [name for name in learners if found.has(name, metric) or name in found.study.left_out]
    rows = ([f"`{name}`", *(cell(name, level) for level in levels)] for name in shown)
    return table(["Learner", *map(str.capitalize, levels)], rows)


def _departures(found: Findings) -> dict[str, tuple[float, float]]:
    """For each task, the range of ours less the paper's, in points."""
    ranges = {}
    for metric, learners in MUSIC.items():
        gaps = [
            100 * found.value(learner, metric, level) - (music_figure(metric, learner, level) or 0)
            for learner in learners
            for level in found.study.granularities
        ]
        ranges[metric] = (float(np.nanmin(gaps)), float(np.nanmax(gaps)))
    return ranges


def _side_by_side(found: Findings, learners: list[str], metrics: list[str]) -> str:
    levels = found.study.granularities
    rows = (
        [f"`{name}`", f"`{metric}`", *(found.cell(name, metric, g, percent=True) for g in levels)]
        for name in learners
        for metric in metrics
    )
    return table(["Learner", "Metric", *map(str.capitalize, levels)], rows, labels=2)


def _gains(found: Findings, learners: list[str]) -> str:
    """What known tracks add at the granularities above them."""
    levels = [level for level in found.study.granularities if level != "track"]

    def gain(name: str, metric: str, level: str) -> str:
        change = found.value(name, metric, level) - found.value("refiner", metric, level)
        return f"{change:+.3f}"

    rows = (
        [f"`{name}`", f"`{metric}`", *(gain(name, metric, level) for level in levels)]
        for name in learners
        for metric in ("test_auc", "within_bag_auc")
    )
    return table(["Learner", "Gain in", *map(str.capitalize, levels)], rows, labels=2)


def _differences(found: Findings) -> dict[str, Any] | None:
    """Tags whose test accuracy depends on the granularity, for the two learners the paper asks."""
    rows = []
    for learner in ("mi-svm", "naive"):
        for pair in combinations(found.study.granularities, 2):
            finer, coarser = (found.by_tag(learner, "test_accuracy", level) for level in pair)
            gaps = (finer - coarser).dropna(axis=1, how="all")
            if gaps.empty:
                continue
            every_fold = gaps.reindex(range(len(found.splits))).to_numpy()
            tested = combined_f_test(
                every_fold.reshape(-1, found.study.split["folds"], gaps.shape[1])
            )
            for (tag, gap), p in zip(gaps.mean().items(), tested, strict=True):
                better, worse = pair if gap > 0 else pair[::-1]
                rows.append((p, abs(gap), f"`{learner}`", text(tag), f"{better} over {worse}"))
    if not rows:
        return None
    p_values = [row[0] for row in rows]
    listed = sorted(row for row in rows if row[0] < _LEVEL or row[1] >= _PAPERS_GAP - 1e-9)
    return {
        "tests": len(rows),
        "wide": sum(row[1] >= _PAPERS_GAP - 1e-9 for row in rows),
        "significant": sum(p < _LEVEL for p in p_values),
        "discoveries": int((false_discovery_control(p_values) < _LEVEL).sum()),
        "table": listed
        and table(
            ["Learner", "Tag", "Better with", "Points", "p"],
            ([*words, f"{100 * gap:.1f}", f"{p:.3f}"] for p, gap, *words in listed),
            labels=3,
        ),
    }
