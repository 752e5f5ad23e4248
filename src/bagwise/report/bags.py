"""The tables of a study under the image paper's protocol."""

from collections import Counter
from typing import Any

import numpy as np

from bagwise.report.findings import Findings
from bagwise.report.markdown import UNDEFINED, table
from bagwise.report.published import IMAGES, STAND_INS

_METRICS = ("bag_auc", "instance_accuracy", "pixel_accuracy")
_PENALISED = ("dmiml-l1", "dmiml-l2", "dmiml-trace")
_CLAIMS = {
    "DMIML beats the methods that turn a bag into a vector": (
        _PENALISED,
        ("mimlsvm", "mi-matfact"),
    ),
    "A penalty beats none": (_PENALISED, ("dmiml-none",)),
    "The trace norm beats l2 (claimed for many tags)": (("dmiml-trace",), ("dmiml-l2",)),
}
_TIE = 0.002


def bag_sections(found: Findings) -> dict[str, Any]:
    papers_set = STAND_INS.get(found.study.dataset, found.study.dataset)
    has_other_features = found.study.image.describe.features != "paper"
    published = {} if has_other_features else IMAGES.get(papers_set, {})
    counts = [len(outcome.values.get("bag_auc", {})) for outcome in found.outcomes] or [0]
    return {
        "results": _results(found, published),
        "papers_set": papers_set if published else None,
        "scored_tags": sorted({min(counts), max(counts)}),
        "claims": _claims(found),
        "chosen": _chosen(found),
    }


def _results(found: Findings, published: dict[str, float]) -> str:
    metrics = [m for m in _METRICS if any(found.has(name, m) for name in found.learners)]
    rows = []
    for name in found.learners:
        rows.append([f"`{name}`", *(found.cell(name, metric) for metric in metrics)])
        if published:
            rows[-1].insert(2, f"*{published[name]:.3f}*" if name in published else UNDEFINED)
    header = ["Learner", *(f"`{metric}`" for metric in metrics)]
    return table([*header[:2], *["Paper"] * bool(published), *header[2:]], rows)


def _claims(found: Findings) -> str | None:
    """Each claim sets the best of one kind of learner against the best of another."""
    rows = []
    for claim, sides in _CLAIMS.items():
        ran = [[name for name in side if found.has(name, "bag_auc")] for side in sides]
        if all(ran):
            ahead, behind = (max(side, key=lambda n: found.value(n, "bag_auc")) for side in ran)
            lead = found.value(ahead, "bag_auc") - found.value(behind, "bag_auc")
            verdict = "a tie" if abs(lead) < _TIE else "holds" if np.sign(lead) > 0 else "fails"
            rows.append([claim, verdict, f"`{ahead}` less `{behind}`", f"{lead:+.3f}"])
    return table(["Claim", "Here", "Compared", "AUC"], rows, labels=3) if rows else None


def _chosen(found: Findings) -> str | None:
    def spelt(point: dict[str, Any]) -> str:
        return ", ".join(
            f"{k} = {v:.3g}" if isinstance(v, float) else f"{k} = {v}" for k, v in point.items()
        )

    rows = []
    for name in found.learners:
        counts = Counter(spelt(o.chosen) for o in found.outcomes_of(name) if o.chosen)
        if counts:
            rows.append([f"`{name}`", "; ".join(f"{p} ({n})" for p, n in sorted(counts.items()))])
    return table(["Learner", "Chosen (in how many folds)"], rows, labels=2) if rows else None
