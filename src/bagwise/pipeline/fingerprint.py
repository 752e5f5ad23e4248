"""What a study's results depend on outside its folder: a collection's files, and an encoder.

DVC runs `python -m bagwise.pipeline.fingerprint NAME FILE` to learn whether that has changed.
"""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bagwise.errors import BagwiseError
from bagwise.evaluation.study import Study
from bagwise.keys import digest, library_versions
from bagwise.pipeline.inputs import content_of
from bagwise.pipeline.params import read_params
from bagwise.weights import is_onnx, weights_digest


@dataclass(frozen=True)
class Fingerprint:
    """The identity of a study's outside inputs.

    Attributes:
        content: a digest of a collection's files and sheets, or empty.
        encoder: a pretrained encoder's `model`, `weights` and libraries' versions, or empty.
    """

    content: str
    encoder: dict[str, str]


def recorded_fingerprint(study: Study, reports: Path) -> Fingerprint:
    """A fingerprint that reads no collection and downloads nothing.

    The study's published report supplies what is not at hand. So a machine without PyTorch or the
    weights finds the same results current, and one with other weights does not.
    """
    record: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        record = json.loads((reports / study.name / "provenance.json").read_bytes())
    encoder = record.get("encoder", {})
    encoder = encoder if encoder.get("model") == study.encoder else {}
    if study.encoder:
        encoder |= encoder_identity(study.encoder, download=False)
    return Fingerprint(record.get("data", "") if study.own_files else "", encoder)


def current_fingerprint(study: Study, reports: Path) -> Fingerprint:
    """The fingerprint of a study that is to be built. Weights never seen before are downloaded."""
    found = recorded_fingerprint(study, reports)
    if study.encoder and "weights" not in found.encoder:
        found = replace(found, encoder=encoder_identity(study.encoder, download=True))
    return replace(found, content=content_of(study.own_files)) if study.own_files else found


def encoder_identity(model: str, *, download: bool) -> dict[str, str]:
    """As much of `Fingerprint.encoder` as this machine has."""
    libraries = ["onnxruntime"] if is_onnx(model) else ["torch", "transformers"]
    identity = library_versions(libraries, extras=libraries)
    if weights := weights_digest(model, download=download):
        identity["weights"] = weights
    return {"model": model, **identity}


if __name__ == "__main__":
    run, studies, _ = read_params(Path("params.yaml"))
    name, state = sys.argv[1], "not under run"
    if name in run:
        try:
            state = digest(vars(current_fingerprint(studies[name], Path("reports"))))
        except BagwiseError, OSError:
            state = "unreadable"  # Snakemake says why, and builds the other studies
    Path(sys.argv[2]).write_text(f"{state}\n")
