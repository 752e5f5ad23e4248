"""Copying current reports to their stable names under `reports/`, and indexing them."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path

from markdown_it import MarkdownIt

from bagwise.evaluation.study import Study
from bagwise.files import atomic
from bagwise.report.markdown import NOT_RUN, UNDEFINED, render, table
from bagwise.report.published import IMAGES, STAND_INS

_RECEIPT = "receipt.json"  # which result a folder was copied from, and the files copied

Figures = dict[tuple[str, str, str], float]


def publish(reports: Sequence[tuple[Study, Path]], root: Path) -> None:
    """`reports` pairs each study with where its current report is, or will be once it has run."""
    states = {study.name: _publish(study, report, root / study.name) for study, report in reports}
    figures = {name: _figures(root / name / "results.csv") for name in states}
    overview = render(
        "overview.md",
        studies=_studies_table([study for study, _ in reports], states, figures),
        table_2=_table_2(figures),
    )
    _write(root / "README.md", overview)
    _write(root / "index.html", _index(overview, root, states))
    metrics = {
        name: {"/".join(key): value for key, value in values.items()}
        for name, values in figures.items()
    }
    _write(root / "metrics.json", json.dumps(metrics, indent=1) + "\n")


def _publish(study: Study, report: Path, folder: Path) -> str:
    """Bring one folder up to date if that can be done, and say what state it is in."""
    receipt = folder / _RECEIPT
    previous = json.loads(receipt.read_text()) if receipt.exists() else {"files": []}
    if report.is_dir():
        files = sorted(path.name for path in report.glob("[!.]*"))
        for name in files:
            _write(folder / name, (report / name).read_bytes())
        for name in {Path(name).name for name in previous["files"]} - set(files):
            (folder / name).unlink(missing_ok=True)
        _write(receipt, json.dumps({"result": report.name, "files": files}, indent=1) + "\n")
        return "current"
    if previous["files"]:
        return "current" if previous["result"] == report.name else "out of date"
    rows = "".join(f"{','.join(key)},,\n" for key in study.expected_rows)
    _write(folder / "results.csv", f"learner,granularity,metric,value,sd\n{rows}")
    _write(folder / "README.md", render("not_run.md", study=study))
    return NOT_RUN


def _figures(path: Path) -> Figures:
    with path.open(newline="") as file:
        return {
            (row["learner"], row["granularity"], row["metric"]): float(row["value"])
            for row in csv.DictReader(file)
            if row["value"]
        }


def _studies_table(
    studies: list[Study], states: dict[str, str], figures: dict[str, Figures]
) -> str:
    rows = []
    for study in studies:
        metric = "test_auc" if study.protocol == "music" else "bag_auc"
        scores = {
            learner: value
            for (learner, *key), value in figures[study.name].items()
            if key == [study.granularities[-1], metric] and learner != "cheat"
        }
        ours = scores.get("refiner", scores.get("refiner-pretrained"))
        rivals = {name: value for name, value in scores.items() if not name.startswith("refiner")}
        rival = max(rivals, key=lambda name: rivals[name], default=None)
        rows.append(
            [
                f"[{study.name}]({study.name}/README.md)",
                _nature(study),
                states[study.name],
                f"`{metric}`",
                UNDEFINED if ours is None else f"{ours:.3f}",
                f"`{rival}` {rivals[rival]:.3f}" if rival else UNDEFINED,
            ]
        )
    return table(["Study", "Data", "State", "Metric", "Refiner", "Best other"], rows, labels=4)


def _nature(study: Study) -> str:
    if study.generated:
        return "generated"
    if study.dataset in STAND_INS:
        return "stand-in"
    return "sample" if study.dataset.endswith("-sample") else "real"


def _table_2(figures: dict[str, Figures]) -> str | None:
    columns = [name for pair in STAND_INS.items() for name in pair[::-1] if name in figures]

    def cell(study: str, learner: str) -> str:
        ours = figures[study].get((learner, "bag", "bag_auc"))
        paper = f" *({IMAGES[study][learner]:.3f})*" if study in IMAGES else ""
        return (NOT_RUN if ours is None else f"{ours:.3f}") + paper

    rows = ([f"`{name}`", *(cell(study, name) for study in columns)] for name in IMAGES["iapr"])
    return table(["Learner", *columns], rows) if columns else None


def _index(overview: str, root: Path, states: dict[str, str]) -> str:
    """One page of the overview and every study's README, with their links made to work from it."""
    to_html = MarkdownIt("commonmark", {"html": False}).enable("table").render
    pages = {"overview": to_html(re.sub(r"\]\(([\w-]+)/README\.md\)", r"](#\1)", overview))}
    for name in states:
        page = to_html((root / name / "README.md").read_text(encoding="utf-8"))
        pages[name] = re.sub(r'(<a href|<img src)="(?![a-z]+:)', rf'\1="{name}/', page)
    return render("index.html", pages=pages, states=states)


def _write(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if not path.exists() or path.read_bytes() != data:
        with atomic(path) as draft:
            draft.write_bytes(data)
