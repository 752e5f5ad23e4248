"""`bagwise refine`: learn from sheets, and score every clip, region or instance."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console

from bagwise.bags import Array
from bagwise.commands.numbering import check_numbering
from bagwise.commands.opening import Opened, Tagging, open_tagged
from bagwise.commands.options import Exports, Resources, feature_settings
from bagwise.errors import BagwiseError
from bagwise.evaluation.marked_placement import judge_placement
from bagwise.evaluation.trust import judge
from bagwise.labels.inference import Labels
from bagwise.learners import make_learner
from bagwise.learners.base import BagLearner
from bagwise.media.collection import Collection
from bagwise.model.feature_space import FeatureSpace
from bagwise.model.file import builtin_name, save_model
from bagwise.model.fitting import fit_model
from bagwise.model.model import Model
from bagwise.model.scoring import locate, score_collection, with_localiser
from bagwise.model.training import training_set
from bagwise.outputs import results, summary
from bagwise.outputs.folder import output_folder
from bagwise.outputs.page import page_content
from bagwise.outputs.tables import write_left_out
from bagwise.outputs.trust import of_folds, of_trust
from bagwise.page.write import write_page
from bagwise.solvers.blocks import shared_among

MODEL = "model.bagwise"


def refine(
    data: Path,
    tagging: Tagging,
    out: Path,
    *,
    learner: str,
    features: Mapping[str, Any],
    exports: Exports,
    resources: Resources,
) -> list[str]:
    """Write the results to `out`, and return the summary."""
    estimator, workers = make_learner(learner), resources.workers
    if not estimator.scores_instances:
        raise BagwiseError(f"{learner} scores only whole bags. Give it to evaluate instead.")
    opened = open_tagged(data, tagging)
    source, medium = opened.source, opened.source.medium
    exports.check(source)
    settings = feature_settings(source, features)
    writes = (*results.ALWAYS, "refined.csv", "unmatched.csv", MODEL)
    with (
        summary.warnings_as_lines() as cautions,
        output_folder(out, writes=writes, replaces=[*results.replaced_by_a_run(), MODEL]) as folder,
    ):
        collection = source.load(settings, cache=resources.cache_for(out), workers=workers)
        check_numbering(opened.matches, collection, out)
        scratch, threshold = folder.parent, exports.threshold
        model, labels, files, held_out, lines = _learn(
            estimator, opened, collection, threshold, folder, workers
        )
        scores = score_collection(model, collection, labels, scratch=scratch, workers=workers)
        with Console(stderr=True).status("Learning where"):
            model = with_localiser(model, scores, files, workers=workers)
        scores = locate(model, scores, threshold, workers=workers)

        if builtin_name(estimator):
            save_model(model, folder / MODEL)
        else:
            lines.append(f"There is no {MODEL}, as a model file never imports code like {learner}.")
        results.write_tables(folder, out, model, scores)
        if exports.enabled:
            results.write_exports(
                folder, model, scores, threshold, exports.formats, workers=workers
            )
        content = page_content(model, scores, held_out, opened.matches)
        write_page(content, folder, out=out, workers=workers)
    lines += [*summary.of_unlike(scores), *cautions, *medium.advice(settings)]
    return [*summary.of_reading(source, collection), *lines, "", f"Open {out / 'index.html'}"]


class _Learnt(NamedTuple):
    """A judged model, without the training features, which are the run's largest array.

    Attributes:
        files: those that it was trained on.
        held_out: (n_files, n_tags) cross-validated probabilities; NaN where there is none.
    """

    model: Model
    labels: Labels
    files: Array
    held_out: Array
    summary: list[str]


def _learn(
    learner: BagLearner,
    opened: Opened,
    collection: Collection,
    threshold: float,
    folder: Path,
    workers: int,
) -> _Learnt:
    labels, unmatched = opened.label(collection)
    write_left_out(folder, collection, unmatched)
    with shared_among(workers), Console(stderr=True).status("Learning"):
        training = training_set(collection, labels)
        fit = fit_model(learner, training.corpus)
    labels = labels.with_inferred(training.files, fit.inferred)
    held_out = np.full(labels.files.shape, np.nan, np.float32)
    trust, held_out[training.files] = judge(fit, training, workers)
    model = replace(fit.model, trust=trust)
    model = replace(
        model,
        kind=collection.medium.name,
        settings=collection.settings,
        fingerprint=collection.medium.fingerprint(collection.settings),
        feature_names=opened.source.feature_names,
        space=FeatureSpace().fit(training.corpus.bags, training.corpus.groups),
        trust=judge_placement(model, training, labels, threshold, folder.parent, workers),
    )
    lines = [
        *summary.of_tags(collection, training, unmatched),
        *summary.of_gaps(opened.matches, labels, fit.completeness),
        "",
        *of_trust(model, training.unsplit),
        *of_folds(training),
    ]
    return _Learnt(model, labels, training.files, held_out, lines)
