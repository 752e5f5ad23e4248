"""Decoding a file of any length, rate and channel layout into blocks of mono samples."""

import mmap
import os
import re
from collections.abc import Generator, Iterator
from io import FileIO
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.jit import vectorised

_MP4_SUFFIXES = frozenset({".m4a", ".m4b"})
AUDIO_SUFFIXES = _MP4_SUFFIXES | {".aif", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}

_BLOCK_SAMPLES = 1 << 17
_LOWEST_RATE = 1_000
_LOUDEST = 1e10  # float files sometimes hold unscaled 32-bit integers
# Six headers of layer III frames, each within a frame's length of the last.
_MP3_FRAMES = re.compile(rb"(\xff[\xe2\xe3\xf2\xf3\xfa\xfb])(?>.{22,1439}?\1){5}", re.DOTALL)

# A sample rate, and (n_frames, n_channels) float32 samples.
Block = tuple[int, Array]


def decode(path: Path, sample_rate: int) -> Iterator[Array]:
    """Yield the mean of the channels at `sample_rate`, for as long as there is audio.

    The length that a header promises is never used. The next block may overwrite the last.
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
    mono = samples[:, 0] if samples.shape[1] == 1 else _mean_of_channels(samples)
    if not -_LOUDEST < mono.min() <= mono.max() < _LOUDEST:
        raise BagwiseError(f"{path}: some samples are NaN or out of range. Export the audio again.")
    return mono


@vectorised
def _mean_of_channels(samples: Array) -> Array:
    """NumPy's `mean` along so short an axis takes as long as decoding an MP3."""
    frames, channels = samples.shape
    mono, flat = np.empty(frames, np.float32), samples.ravel()
    if channels == 2:  # a stride that the compiler knows lets it use SIMD
        for frame in range(frames):
            mono[frame] = (flat[2 * frame] + flat[2 * frame + 1]) * np.float32(0.5)
    else:
        for frame in range(frames):
            mono[frame] = samples[frame].sum() / channels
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
    # libsndfile closes a descriptor that it cannot read, so it gets its own.
    sound = _open(os.dup(file.fileno()))
    if not sound and path.suffix.lower() == ".mp3":
        sound = _resume_mp3(file, 0)
    if not sound:
        raise BagwiseError(
            f"{path}: the content is not audio in a known format, or its header is damaged. "
            "Save it as WAV, FLAC, Ogg, Opus or MP3."
        )
    while sound:
        start = file.tell()
        with sound:
            is_whole = yield from _read(sound)
            if sound.format == "MP3":
                sound = _resume_mp3(file, max(file.tell(), start + 1))
            # An error at the very end means a file that was cut short, whose audio is good.
            elif is_whole or not file.read(1):
                return
            else:
                raise _damaged(path)


def _open(source: "int | _Rest") -> _Stream | None:
    try:
        return _Stream(source)
    except soundfile.LibsndfileError:
        return None


def _read(sound: _Stream) -> Generator[Block, None, bool]:
    """Yield blocks until the decoder stops, and return whether it did so without an error."""
    buffer = np.full((_BLOCK_SAMPLES // sound.channels, sound.channels), np.nan, np.float32)
    # Past the length that it expects, libsndfile decodes what it is asked for and drops it.
    expected = sound.frames
    try:
        while len(block := sound.read(out=buffer[:expected])):
            expected -= len(block)
            yield sound.samplerate, block
            buffer.fill(np.nan)
    except soundfile.LibsndfileError:
        # The error does not say how much was decoded before it, but the NaNs left over do.
        if len(block := buffer[~np.isnan(buffer).any(axis=1)]):
            yield sound.samplerate, block
        return False
    return True


def _resume_mp3(file: FileIO, position: int) -> _Stream | None:
    """Open the next run of MP3 frames.

    libsndfile gives up at padding or damage, and stops at the length that it expects, which is too
    early for files that were joined, or whose bit rate varies with no header to say so.
    """
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while frames := _MP3_FRAMES.search(content, position):
            if sound := _open(_Rest(file, frames.start())):
                return sound
            position = frames.start() + 1
    return None


class _Rest:
    """A file from `start` on, which claims to be far longer so that no guessed length cuts it."""

    def __init__(self, file: FileIO, start: int) -> None:
        self._file, self._start = file, file.seek(start)
        self._claimed_end = start + 16 * os.fstat(file.fileno()).st_size

    def tell(self) -> int:
        return self._file.tell() - self._start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = (self._start, self._file.tell(), self._claimed_end)[whence]
        return self._file.seek(origin + offset) - self._start

    def read(self, size: int) -> bytes:
        # The decoder looks for a tag in the last bytes, and fails if there are none.
        return (
            bytes(size) if self._file.tell() + size == self._claimed_end else self._file.read(size)
        )


def _mp4_blocks(file: FileIO, path: Path) -> Iterator[Block]:
    try:
        import av
    except ImportError:
        raise BagwiseError(
            f'{path}: m4a audio needs an extra. In bagwise\'s folder, run: pip install ".[m4a]"'
        ) from None
    try:
        with av.open(file, "r", format="mp4", metadata_errors="ignore") as container:
            to_floats = av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES // 2)
            for stream in container.streams.audio[:1]:
                for decoded in chain(container.decode(stream), [None]):
                    for frame in to_floats.resample(decoded):
                        yield frame.rate, frame.to_ndarray().reshape(frame.samples, -1)
    except av.FFmpegError:
        raise _damaged(path) from None


def _damaged(path: Path) -> BagwiseError:
    return BagwiseError(f"{path}: the audio is damaged or encrypted. Copy or export it again.")
