"""Decoding whatever FFmpeg reads into blocks of mono samples, at their true times."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import FileIO
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

import numpy as np
import soxr

from bagwise.audio.suffixes import AUDIO_SUFFIXES
from bagwise.errors import BagwiseError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

    from bagwise.bags import Array

__all__ = ["AUDIO_SUFFIXES", "AudioInfo", "decode", "probe", "resampled"]

_BLOCK_SAMPLES = 1 << 16
_LOWEST_RATE = 1_000
_LOUDEST = 1e10  # float files sometimes hold unscaled 32-bit integers
_OPTIONS = {
    # FFmpeg reads through our file object, so a playlist or a reference can open nothing else.
    "protocol_whitelist": "none",
    # By default it looks for DTS in a WAV's first megabytes, which takes longer than decoding.
    "max_probe_packets": "1",
}
# Bare runs of frames, whose timestamps merely count the frames that were found.
_UNTIMED_FORMATS = {"mp3", "aac", "ac3", "eac3"}
_ID3_HEADER = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})", re.DOTALL)
_FIRST_OGG_PAGE = b"OggS\x00\x02"
_OPUS_RATE, _LOWER_OPUS_RATES = 48_000, (8_000, 12_000, 16_000, 24_000)
_JITTER_SECONDS = 0.07  # timestamps stray by less than this in an intact file
_SPARE_SILENCE_SECONDS = 600
_DECAY = 0.95  # of a packet's weight in the bit rate, by which lost bytes are timed


class AudioInfo(NamedTuple):
    """What a file's header says of its audio.

    Attributes:
        sample_rate: In Hz. For Opus, the least of its five rates that holds the original's.
        bit_rate: In bits a second, or None if it is not known.
        channels: Their number.
        codec: FFmpeg's name for it, such as `mp3`, `flac` or `pcm_s16le`.
        duration: In seconds, or None if it is not known. A cut file holds less than this.
    """

    sample_rate: int
    bit_rate: int | None
    channels: int
    codec: str
    duration: float | None


def probe(path: Path) -> AudioInfo:
    """Read a file's header, without decoding its audio.

    Raises:
        BagwiseError: If the file holds no audio that FFmpeg reads.
    """
    with _opened(path) as (_, stream):
        codec, container = stream.codec_context, _container(stream)
        is_alone = not container.streams.video
        return AudioInfo(
            _opus_rate(codec.extradata) or codec.sample_rate,
            codec.bit_rate or (container.bit_rate if is_alone else None) or None,
            codec.layout.nb_channels,
            codec.codec.canonical_name,
            container.duration / 1e6 if container.duration else None,
        )


def _opus_rate(header: bytes | None) -> int | None:
    if header and header.startswith(b"OpusHead"):
        original = int.from_bytes(header[12:16], "little")
        return next((rate for rate in _LOWER_OPUS_RATES if 0 < original <= rate), None)
    return None


def decode(path: Path, sample_rate: int) -> Iterator[Array]:
    """Yield float32 blocks of the mean of the channels, for as long as there is audio.

    The length that a header promises is never used. A damaged stretch becomes silence of the same
    length, so that what follows keeps its time.

    Args:
        path: A file of any format that FFmpeg reads. Its first audio stream is decoded.
        sample_rate: The rate to resample to, in Hz.

    Raises:
        BagwiseError: If the file holds no audio, or cannot be read to its end.
    """
    for rate, blocks in groupby(_blocks(_all_frames(path)), key=itemgetter(0)):
        if rate < _LOWEST_RATE:
            raise BagwiseError(f"{path}: a sample rate of {rate} Hz is too low for audio.")
        mono: Iterator[Array] = (_finite(block, path) for _, block in blocks)
        # FFmpeg decodes all Opus at one rate, which adds noise above the band that was encoded.
        may_be_opus = rate == _OPUS_RATE and path.suffix.lower() in (".opus", ".ogg", ".oga")
        if may_be_opus and (info := probe(path)).codec == "opus":
            mono, rate = resampled(mono, rate, info.sample_rate), info.sample_rate
        yield from resampled(mono, rate, sample_rate)


def _all_frames(path: Path) -> Iterator[tuple[float, AudioFrame]]:
    # FFmpeg's AAC parser numbers the bytes that it is given, which hides those that were skipped.
    is_bare_aac = path.suffix.lower() == ".aac" and probe(path).codec == "aac"
    options = {"fflags": "+noparse+nofillin"} if is_bare_aac else {}
    while True:
        with _opened(path, **options) as (file, stream):
            try:
                yield from _frames(file, stream)
                return
            except _UnlikeOggStream as unlike:
                options = {"skip_initial_bytes": str(unlike.start)}


@contextmanager
def _opened(path: Path, **options: str) -> Iterator[tuple[BinaryIO, AudioStream]]:
    """The file and its first audio stream. What goes wrong in reading becomes a BagwiseError."""
    import av  # slow to import, and most commands decode nothing

    reason = (
        "the content is not audio in a known format, or its header is missing or damaged. "
        "Copy or export it again"
    )
    try:
        with _File(path) as file:
            if not path.stat().st_size:
                raise BagwiseError(f"{path}: the file is empty (0 bytes). Copy it again.")
            with av.open(file, container_options=_OPTIONS | options) as container:
                if not container.streams.audio:
                    raise BagwiseError(f"{path}: the file has no sound track.")
                stream = container.streams.audio[0]
                if not stream.codec_context:
                    raise BagwiseError(f"{path}: FFmpeg has no decoder for its audio codec.")
                if not stream.codec_context.sample_rate:
                    raise BagwiseError(f"{path}: {reason}.")
                reason = "the audio is damaged or encrypted. Copy or export it again"
                yield file, stream
    except av.FFmpegError, _UndecodableError:
        raise BagwiseError(f"{path}: {reason}.") from None
    except OSError as error:
        raise BagwiseError(f"{path}: the file cannot be read: {error.strerror}.") from None


def _container(stream: AudioStream) -> InputContainer:
    return cast("InputContainer", stream.container)


class _File(FileIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """FFmpeg tries positions outside a short file, and expects a status, not an exception."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


class _UndecodableError(Exception):
    """Most of a stream's packets do not decode."""


@dataclass
class _UnlikeOggStream(Exception):
    """In joined Ogg files, FFmpeg stops at a change of rate or codec, at the byte `start`."""

    start: int


def _frames(file: BinaryIO, stream: AudioStream) -> Iterator[tuple[float, AudioFrame]]:
    """Each frame that decodes, after the seconds of audio that are missing before it."""
    import av

    is_timed = stream.container.format.name not in _UNTIMED_FORMATS
    origin = _container(stream).start_time  # of any video too, which may begin before the sound
    clock = None if origin is None else origin / 1e6
    heard = silence = recent_bytes = recent_seconds = 0.0
    n_good = n_bad = resume_at = 0
    is_broken = False
    for packet in _packets(file, stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            n_bad, is_broken = n_bad + 1, True
            resume_at = max(resume_at, _end_of_tag(packet))
            continue
        before = heard
        for frame in frames:
            gap, length = 0.0, frame.samples / frame.rate
            if is_timed and (time := frame.time) is not None:
                gap = 0.0 if clock is None else time - clock
                gap, clock = gap if is_broken or gap > _JITTER_SECONDS else 0.0, time
            elif not is_timed and is_broken and recent_bytes:
                lost_bytes = (packet.pos or 0) - resume_at
                gap = length * round(lost_bytes / recent_bytes * recent_seconds / length)
            # A jump back, or one far beyond the audio's own length, is a clock that restarted.
            if not 0 < gap < _SPARE_SILENCE_SECONDS + heard - silence:
                gap = 0.0
            yield gap, frame
            heard, silence, is_broken = heard + length, silence + gap, False
            clock = None if clock is None else clock + length
        n_good += bool(frames)
        recent_bytes = _DECAY * recent_bytes + packet.size
        recent_seconds = _DECAY * recent_seconds + heard - before
        resume_at = max(resume_at, (packet.pos or 0) + packet.size)
    if n_bad > n_good:
        raise _UndecodableError


def _packets(file: BinaryIO, stream: AudioStream) -> Iterator[Packet]:
    import av

    position = 0
    try:
        for packet in _container(stream).demux(stream):
            position = packet.pos or position
            yield packet
    except av.FFmpegError as error:
        if position and stream.container.format.name == "ogg":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if (start := content.find(_FIRST_OGG_PAGE, position + 1)) > 0:
                    raise _UnlikeOggStream(start) from None
        # Invalid data at the very end is a file cut short, whose audio is good.
        if not isinstance(error, av.InvalidDataError) or file.read(1):
            raise


def _end_of_tag(packet: Packet) -> int:
    """Where an ID3 tag that begins in the packet ends, or 0. One between joined MP3s is no loss."""
    if packet.pos is None or not (header := _ID3_HEADER.search(bytes(packet))):
        return 0
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[1])))
    return packet.pos + max(header.end() + size, packet.size)


def _blocks(frames: Iterator[tuple[float, AudioFrame]]) -> Iterator[tuple[int, Array]]:
    """Sample rates and mono blocks. Frames are too short to convert one at a time."""
    import av

    def queued() -> list[tuple[int, Array]]:
        return [(block.rate, _mono(block))] if queue.samples and (block := queue.read()) else []

    queue, queued_form = av.AudioFifo(), None
    for gap, frame in frames:
        form = frame.rate, frame.format.name, frame.layout
        if gap or form != queued_form or queue.samples >= _BLOCK_SAMPLES:
            yield from queued()
            for left in range(round(gap * frame.rate), 0, -_BLOCK_SAMPLES):
                yield frame.rate, np.zeros(min(left, _BLOCK_SAMPLES), np.float32)
            if form != queued_form:
                queue, queued_form = av.AudioFifo(), form
        frame.pts = None  # or the queue would refuse a gap
        queue.write(frame)
    yield from queued()


def _mono(frame: AudioFrame) -> Array:
    """The mean of the channels, with full scale at 1."""
    samples = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    mono = channels[0].astype(np.float32)
    for channel in channels[1:]:  # NumPy's `mean` along so short an axis is far slower
        mono += channel
    full_scale = 1 if samples.dtype.kind == "f" else 2 ** (frame.format.bits - 1)
    mono /= full_scale * len(channels)
    return mono - 1 if samples.dtype.kind == "u" else mono


def _finite(samples: Array, path: Path) -> Array:
    if not -_LOUDEST < samples.min() <= samples.max() < _LOUDEST:
        raise BagwiseError(f"{path}: some samples are NaN or out of range. Export the audio again.")
    return samples


def resampled(blocks: Iterator[Array], rate: int, target: int) -> Iterator[Array]:
    """A stream of float32 mono blocks at `rate`, as one at `target` Hz."""
    if rate == target:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, target, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)
