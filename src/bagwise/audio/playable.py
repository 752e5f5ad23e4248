"""Copies that browsers can play, of recordings that they cannot."""

from pathlib import Path

from bagwise.audio.decode import decode, probe
from bagwise.errors import BagwiseError

SUFFIX = ".ogg"

_RATE, _BIT_RATE = 48_000, 80_000
_MOST_CHANNELS, _RATES = 6, range(8_000, 384_001)
_PCM = {"pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le", "pcm_alaw", "pcm_mulaw"}
# The codecs that both Chromium and Firefox play, by the bytes that mark their container.
_PLAYED = {
    (0, b"RIFF"): _PCM,
    (0, b"fLaC"): {"flac"},
    (0, b"OggS"): {"vorbis", "opus", "flac"},
    (0, b"ID3"): {"mp3"},
    (0, b"\xff"): {"mp3", "aac"},
    (4, b"ftyp"): {"aac", "opus", "flac"},
    (0, b"\x1aE\xdf\xa3"): {"vorbis", "opus"},
}
_UNFINISHED = b"data\0\0\0\0"  # a WAV header whose recorder never came back to write the length


def needs_copy(path: Path) -> bool:
    """Whether a browser may be unable to play the file. One that is gone needs none."""
    try:
        info = probe(path)
        with path.open("rb") as file:
            head = file.read(4096)
    except BagwiseError, OSError:
        return False
    is_played = any(
        head.startswith(mark, at) and info.codec in codecs for (at, mark), codecs in _PLAYED.items()
    )
    is_usual = info.channels <= _MOST_CHANNELS and info.sample_rate in _RATES
    return not (is_played and is_usual) or _UNFINISHED in head


def write_copy(path: Path, target: Path) -> None:
    """Write the mono sound that the features were taken from, at the same times, as Opus."""
    import av

    with (
        target.open("wb") as file,
        av.open(file, "w", "ogg", options={"fflags": "+bitexact"}) as copy,
    ):
        options = {"compression_level": "0"}  # the quickest
        stream = copy.add_stream("libopus", _RATE, options, layout="mono", bit_rate=_BIT_RATE)
        for block in filter(len, decode(path, _RATE)):
            frame = av.AudioFrame.from_ndarray(block.clip(-1, 1)[None], "flt", "mono")
            frame.rate = _RATE
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode(None))
