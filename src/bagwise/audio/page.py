"""What the page shows of recordings: their spans, their spectrograms and a way to hear them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.audio.spans import CellTimes, spans_of
from bagwise.bags import Array
from bagwise.media.collection import Collection
from bagwise.media.exports import Found
from bagwise.media.previews import Details, Previews

_ROW_FRAMES = 4096  # a longer spectrogram is cut into rows, as a picture's width is limited
_RANGE = 14  # of the natural log of power that is shown: 61 dB
_COLOURS = np.array([(12, 10, 24), (62, 28, 108), (176, 54, 110), (248, 140, 80), (252, 250, 200)])


def page_fields(collection: Collection, cell_times: CellTimes) -> dict[str, Any]:
    """The fields of the page's content that are particular to audio."""

    def finds(file: int, found: Found) -> list[tuple[int, float, float, float]]:
        spans = spans_of(found, *cell_times(collection, file))
        return [(span.tag, span.start, span.end, span.probability) for span in spans]

    def details(file: int) -> Details:
        path, digest = collection.source / collection.names[file], collection.digests[file]
        rate = 1 / cell_times(collection, file)[1][0]
        return partial(_details, path, digest, collection.store.arrays(file), recipe, rate)

    recipe = f"{collection.settings} {collection.medium.version}"
    return {
        "kind": "audio",
        "columns": {
            "starts": collection.places["start"],
            "ends": collection.places["end"],
            "artists": [entry.artist for entry in collection.entries],
            "albums": [entry.album for entry in collection.entries],
            "titles": [entry.title for entry in collection.entries],
        },
        "finds": finds,
        "details": details,
    }


def _details(
    path: Path,
    digest: str,
    arrays: Mapping[str, Array],
    recipe: str,
    rate: float,
    found: Found,
    previews: Previews,
) -> dict[str, Any]:
    """`recipe` is what the frames depend on beside the file, and `rate` their number a second."""
    from bagwise.audio import frames, playable  # they import the decoder and the transforms

    details: dict[str, Any] = {}
    if playable.needs_copy(path):
        details["copy"] = previews.add(digest, playable.SUFFIX, partial(playable.write_copy, path))
    if "frames" in arrays:
        name = previews.add(
            f"{digest} {recipe}",
            ".jpg",
            lambda target: write_spectrogram(frames.band_levels(arrays["frames"]), target),
        )
        details["spectrogram"] = {"name": name, "rate": rate, "bands": frames.BANDS}
    return details


def write_spectrogram(log_power: Array, target: Path) -> None:
    """Draw (n_frames, n_bands) at a pixel each, with the low bands at the bottom of each row."""
    from PIL import Image

    floor, top = np.quantile(log_power[:: 1 + len(log_power) // 1000], [0.2, 0.999])
    floor = np.clip(floor, top - _RANGE, top - _RANGE / 4)
    levels = (255 * ((log_power - floor) / (top - floor)).clip(0, 1)).astype(np.uint8)
    width = min(len(levels), _ROW_FRAMES)
    rows = np.pad(levels, ((0, -len(levels) % width), (0, 0))).reshape(-1, width, levels.shape[1])
    image = Image.fromarray(rows.transpose(0, 2, 1)[:, ::-1].reshape(-1, width))
    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.column_stack([np.interp(np.arange(256), stops, each) for each in _COLOURS.T])
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.convert("RGB").save(target, "JPEG", quality=80, subsampling=0)
