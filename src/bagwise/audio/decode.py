"""Decoding a file of any length, rate and channel layout into blocks of mono samples."""

import os
from collections.abc import Iterator
from io import FileIO
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr

from bagwise.bags import Array
from bagwise.errors import BagwiseError

_MP4_SUFFIXES = frozenset({".m4a", ".m4b"})
AUDIO_SUFFIXES = _MP4_SUFFIXES | {".aif", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}

_BLOCK_FRAMES = 1 << 16
_LOWEST_RATE = 1_000
_LOUDEST = 1e10  # float files sometimes hold unscaled 32-bit integers

# A sample rate, and (n_frames, n_channels) float32 samples.
Block = tuple[int, Array]


def decode(path: Path, sample_rate: int) -> Iterator[Array]:
    """Yield the mean of the channels at `sample_rate`, for as long as there is audio.

    The length that a header promises is never used.
    """
    try:
        with FileIO(path) as file:
            for rate, blocks in groupby(_blocks(file, path), key=lambda block: block[0]):
                if rate < _LOWEST_RATE:
                    raise BagwiseError(f"{path}: a sample rate of {rate} Hz is too low for audio.")
                yield from _resampled((_mono(b, path) for _, b in blocks), rate, sample_rate)
    except OSError as error:
        raise BagwiseError(f"{path}: the file cannot be read: {error.strerror}.") from None


def _mono(samples: Array, path: Path) -> Array:
    channels = samples.shape[1]
    mono = samples[:, 0] if channels == 1 else samples @ np.full(channels, 1 / channels, np.float32)
    if not -_LOUDEST < mono.min() <= mono.max() < _LOUDEST:
        raise BagwiseError(f"{path}: some samples are NaN or out of range. Export the audio again.")
    return mono


def _resampled(blocks: Iterator[Array], rate: int, target: int) -> Iterator[Array]:
    if rate == target:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, target, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _blocks(file: FileIO, path: Path) -> Iterator[Block]:
    head = file.read(8)
    if not head:
        raise BagwiseError(f"{path}: the file is empty (0 bytes). Copy it again.")
    file.seek(0)
    if head[4:] == b"ftyp":
        return _mp4_blocks(file, path)
    return _sndfile_blocks(file, path)


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which restarts an MP3 decoder audibly."""
        return False


def _sndfile_blocks(file: FileIO, path: Path) -> Iterator[Block]:
    try:
        # libsndfile closes a descriptor that it cannot read, so it gets its own.
        sound = _Stream(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        raise BagwiseError(
            f"{path}: the content is not audio in a known format, or its header is damaged. "
            "Save it as WAV, FLAC, Ogg, Opus or MP3."
        ) from None
    with sound:
        frames = 0
        try:
            while len(block := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                frames += len(block)
                yield sound.samplerate, block
        except soundfile.LibsndfileError:
            # An error at the very end means a file that was cut short, whose audio is good.
            if file.read(1):
                raise _damaged(path, frames / sound.samplerate) from None


def _mp4_blocks(file: FileIO, path: Path) -> Iterator[Block]:
    try:
        import av
    except ImportError:
        raise BagwiseError(
            f'{path}: m4a audio needs an extra. In bagwise\'s folder, run: pip install ".[m4a]"'
        ) from None
    seconds = 0.0
    try:
        with av.open(file, "r", format="mp4", metadata_errors="ignore") as container:
            to_floats = av.AudioResampler("flt", frame_size=_BLOCK_FRAMES)
            for stream in container.streams.audio[:1]:
                for decoded in chain(container.decode(stream), [None]):
                    for frame in to_floats.resample(decoded):
                        seconds += frame.samples / frame.rate
                        yield frame.rate, frame.to_ndarray().reshape(frame.samples, -1)
    except av.FFmpegError:
        raise _damaged(path, seconds) from None


def _damaged(path: Path, seconds: float) -> BagwiseError:
    return BagwiseError(
        f"{path}: the audio is damaged or encrypted after {seconds:.0f} s. Copy or export it again."
    )
