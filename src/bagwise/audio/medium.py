"""Audio as a medium: a file is a bag of clips, and a tag is placed by its times."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bagwise.audio.frame_times import frame_count, frames_per_second
from bagwise.audio.page import page_fields
from bagwise.audio.raven import export_raven
from bagwise.audio.settings import AudioSettings
from bagwise.audio.spans import write_spans
from bagwise.audio.suffixes import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from bagwise.audio.truth import TimedTruth
from bagwise.bags import Array
from bagwise.errors import NoSuchPart
from bagwise.media.catalogue import with_embedded_tags
from bagwise.media.collection import Collection, Outline
from bagwise.media.exports import Results
from bagwise.media.extract import Source
from bagwise.media.localiser import Localiser
from bagwise.media.medium import Arrays, Medium, RollUp
from bagwise.media.options import chosen_features
from bagwise.media.timed_rows import clips_of_row, frames_of_row
from bagwise.media.xmp import export_xmp
from bagwise.names import listed_artists
from bagwise.readers.sheet import SheetRow
from bagwise.weights import is_onnx, weights_digest


class Audio(Medium):
    name = "audio"
    bag_noun, instance_noun = "audio file", "clip"
    settings_type = AudioSettings
    options = ("features", "encoder", "encoder_rate", "encoder_window", "clip", "hop", "localise")
    reads_in_processes = True
    ties = ("artist", "album")
    roll_ups: ClassVar = {
        "tracks": RollUp(
            lambda entry: entry.track_id,
            lambda entry: {"artist": entry.artist, "album": entry.album, "title": entry.title},
        ),
        "albums": RollUp(
            lambda entry: entry.album_id,
            lambda entry: {"artist": entry.album_artist or entry.artist, "album": entry.album},
        ),
        "artists": RollUp(
            lambda entry: entry.artist_id,
            lambda entry: {"artist": entry.artist},
            lambda entry: [replace(entry, artist=name) for name in listed_artists(entry.artist)],
        ),
    }
    formats = ("raven", "xmp")
    exported = ("spans.csv", "labels", "raven", "xmp")

    def suffixes(self) -> frozenset[str]:
        return frozenset(AUDIO_SUFFIXES)

    def priority(self, name: str) -> float:
        """A folder of music also holds cover art, and a folder of photos also holds videos."""
        return 0.1 if Path(name).suffix.lower() in VIDEO_SUFFIXES else 5

    def open(self, source: Source, options: Mapping[str, Any]) -> Source:
        entries = super().open(source, options).entries
        return source.with_entries(with_embedded_tags(entries, source.path))

    def from_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        keys = {"clip": "clip_seconds", "hop": "hop_seconds"}
        given = options.keys() - {"features", "encoder", "localise"}
        own = {keys.get(option, option): options[option] for option in given}
        if not options.get("localise", True):
            own["analysis_rate"] = None
        return {**chosen_features(options, self.name, "rich"), **own}

    def settings(self, block: Mapping[str, Any], paths: Sequence[Path]) -> AudioSettings:
        """Frames are on unless the block turns them off, and a clip is an ONNX model's window."""
        settings: AudioSettings = super().settings({**block, "frame_summaries": False}, paths)
        defaults: dict[str, float] = {}
        if "analysis_rate" not in block:
            from bagwise.audio.survey import analysis_rate, has_steady_background

            defaults["analysis_rate"] = rate = analysis_rate(paths)
            if settings.features == "rich":  # on music, the summaries only dilute those features
                defaults["frame_summaries"] = has_steady_background(paths, rate)
        if settings.features == "pretrained" and is_onnx(settings.model):
            from bagwise.audio.onnx_encoder import OnnxFeatures

            encoder = OnnxFeatures(settings.model, settings.encoder_rate, settings.encoder_window)
            defaults["clip_seconds"] = max(encoder.window_seconds, 0.1)
        return super().settings({**defaults, **block}, paths)

    def describer(self, settings: AudioSettings) -> Callable[[Path], Mapping[str, Any]]:
        from bagwise.audio.describe import describe_audio, prepare

        prepare(settings)
        return lambda path: vars(describe_audio(path, settings))

    def code(self) -> list[str]:
        return ["bagwise.audio.describe"]

    def weights(self, settings: AudioSettings) -> str | None:
        return weights_digest(settings.model) if settings.features == "pretrained" else None

    def outline(self, arrays: Arrays) -> Outline:
        times = {"start": arrays["starts"], "end": arrays["ends"]}
        return Outline(~arrays["silent"], times, arrays["features"].shape[1])

    def pick(self, row: SheetRow, collection: Collection, file: int, present: bool) -> Array:
        if row.start is None and row.end is None:
            raise NoSuchPart(f"a part of {collection.names[file]!r} is picked by start and end.")
        places = collection.places_in(file)
        return clips_of_row(row, places["start"], places["end"], present)

    def localiser(self, settings: AudioSettings) -> Localiser | None:
        if settings.analysis_rate is None:
            return None
        from bagwise.audio.localiser import FrameLocaliser

        return FrameLocaliser(frames_per_second(settings.analysis_rate))

    def cell_times(self, collection: Collection, file: int) -> tuple[Array, Array]:
        """The start and end of each of a file's cells, in seconds."""
        places = collection.places_in(file)
        if collection.settings.analysis_rate is None:
            return places["start"], places["end"]
        duration, rate = places["end"][-1], frames_per_second(collection.settings.analysis_rate)
        edges = np.minimum(np.arange(frame_count(duration, rate) + 1) / rate, duration)
        return edges[:-1], edges[1:]

    def pick_cells(self, row: SheetRow, collection: Collection, file: int) -> Array:
        return frames_of_row(row, *self.cell_times(collection, file))

    def truth(self, path: Path, collection: Collection, tags: Sequence[str]) -> TimedTruth:
        return TimedTruth.read(path, collection, tags, self.cell_times)

    def export(self, folder: Path, results: Results, formats: Sequence[str], workers: int) -> None:
        write_spans(folder, results, self.cell_times)
        if "raven" in formats:
            export_raven(folder, results, self.cell_times)
        if "xmp" in formats:
            export_xmp(folder, results)

    def page_fields(self, collection: Collection) -> dict[str, Any]:
        return page_fields(collection, self.cell_times)


MEDIUM = Audio()
