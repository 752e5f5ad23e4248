"""Writing a study's folder: its tables, its figures and the README that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.evaluation.metrics import calibration_error, chance_calibration_error
from bagwise.evaluation.results import write_table
from bagwise.report import figures
from bagwise.report.bags import bag_sections
from bagwise.report.findings import Findings
from bagwise.report.markdown import render, table
from bagwise.report.music import music_sections
from bagwise.report.regions import draw_regions

_FIGURES = {
    "music": (figures.accuracy_by_tag, figures.calibration),
    "bags": (figures.auc_by_tag, figures.penalty_paths, figures.calibration),
}
_PHOTOS_SHOWN = 8


def write_report(found: Findings, folder: Path) -> None:
    study = found.study
    write_table(found.results, folder / "results.csv")
    write_table(found.per_tag, folder / "per_tag.csv")
    provenance = {
        "data": found.data_digest,
        "libraries": dict(sorted(found.libraries.items())),
        "settings": study.settings_in_force(),
    }
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=1) + "\n")
    drawn = {
        draw.__name__
        for draw in _FIGURES[study.protocol]
        if figures.save_figure(draw, found, folder / f"{draw.__name__}.svg")
    }
    sections = music_sections if study.protocol == "music" else bag_sections
    page = render(
        f"{study.protocol}.md",
        found=found,
        study=study,
        drawn=drawn,
        has_regions=(folder / "regions.png").exists(),
        ablation=_ablation(found),
        calibration=_calibration(found),
        times=_times(found),
        **sections(found),
    )
    (folder / "README.md").write_text(page, encoding="utf-8")


def write_regions(found: Findings, photos: Sequence[Path], maps: list[Array], folder: Path) -> None:
    """Evenly spaced held-out photos of the first fold, as the most accurate learner sees them."""
    first = [outcome for outcome in found.outcomes if outcome.fold == 0 and outcome.best_tags]
    if not first:
        return
    best = max(first, key=lambda outcome: found.value(outcome.learner, "pixel_accuracy"))
    held_out = np.flatnonzero(found.splits[0]).tolist()
    best_tags = found.corpus.bags[held_out].split(np.array(best.best_tags))
    shown = np.unique(np.linspace(0, len(held_out) - 1, _PHOTOS_SHOWN).astype(int))
    draw_regions(
        [photos[held_out[at]] for at in shown],
        [maps[held_out[at]] for at in shown],
        [best_tags[at] for at in shown],
        found.corpus.tags.tolist(),
        folder / "regions.png",
    )


def _ablation(found: Findings) -> str | None:
    """What Refiner loses without each of its ideas, averaged over granularities."""
    wanted = ("test_auc", "within_bag_auc", "bag_auc", "instance_accuracy", "pixel_accuracy")
    metrics = [metric for metric in wanted if found.has("refiner", metric)]

    def mean(learner: str, metric: str) -> float:
        return float(np.mean([found.value(learner, metric, g) for g in found.study.granularities]))

    rows = [["`refiner`", *(f"{mean('refiner', metric):.3f}" for metric in metrics)]]
    for name in found.ablations:
        rows.append([f"`{name}`", *(f"{mean(name, m) - mean('refiner', m):+.3f}" for m in metrics)])
    return table(["Learner", *(f"`{m}`" for m in metrics)], rows) if metrics and rows[1:] else None


def _calibration(found: Findings) -> str:
    rows = (
        [f"`{name}`", f"{calibration_error(bands):.3f}", f"{chance_calibration_error(bands):.3f}"]
        for name, bands in found.reliability.items()
    )
    return table(["Learner", "Error", "By chance"], rows)


def _times(found: Findings) -> str:
    rows = ([f"`{n}`", f"{found.seconds(n):.1f}"] for n in found.learners if found.seconds(n))
    return table(["Learner", "CPU seconds"], rows)
