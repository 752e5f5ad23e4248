"""The audio front end beside librosa, on real and generated MP3s."""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import scipy.fft
import soundfile
import soxr
from harness import Comparison, cpu_seconds, fetched, peak_megabytes

from bagwise.audio import clip_features, describe_audio
from bagwise.audio.decode import decode
from bagwise.datasets import demo_music, magnatagatune_sample

RATE, WINDOW, HOP, FFT_SIZE = 22_050, 551, 220, 1024
LIBROSA = "`librosa.load` and `melspectrogram`"


def comparisons():
    files = sorted(fetched(magnatagatune_sample.SOURCE).rglob("*.mp3"))[::10]
    yield _from_mp3(f"{len(files)} excerpts of the MagnaTagATune sample, 22 kHz mono", files)
    with _mp3(44_100, 2, 128, seconds=60) as path:
        yield _from_mp3("a generated minute, 44.1 kHz stereo", [path])
    with _mp3(44_100, 2, 128, seconds=600) as path:
        yield from _whole_file(path, 600)


def _from_mp3(what, files):
    (ours, features), (theirs, mels), (decoding, _) = (
        cpu_seconds(lambda work=work: [work(path) for path in files], 4)
        for work in (clip_features, _librosa_mel, lambda path: sum(map(len, decode(path, RATE))))
    )
    gap = max(map(_gap, features, mels, strict=True))
    note = (
        f"first clips' MFCC means within {gap:.0e}; decoding is {decoding / ours:.0%} of our time"
    )
    return Comparison(f"Clip features from MP3: {what}", LIBROSA, ours, theirs, note, target=2.5)


@contextmanager
def _mp3(rate, channels, kbps, seconds):
    """Up to a minute is encoded, and repeated to make up the length."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        demo_music.generate(folder, demo_music.Options(artists=2, albums=1, tracks=1))
        track, _ = soundfile.read(min(folder.rglob("*.flac")), RATE * min(seconds, 60))
        track = soxr.resample(track, RATE, rate)
        stereo = np.column_stack([track, np.roll(track, 300)])
        # libsndfile maps levels from 0 to 1 onto the format's bit rates, from the highest down.
        highest, lowest = (320, 32) if rate >= 32_000 else (160, 8)
        level = (highest - kbps) / (highest - lowest)
        path = folder / "track.mp3"
        soundfile.write(
            path, stereo[:, :channels], rate, bitrate_mode="CONSTANT", compression_level=level
        )
        if seconds > 60:
            # Without its first frame, which states the length, every reader takes it all.
            content = path.read_bytes()
            path.write_bytes(content[content.index(content[:2], 100) :] * (seconds // 60))
        yield path


def _librosa_mel(path):
    samples, _ = librosa.load(path)
    # Padding by the window's offset within the FFT puts both sides' frames in the same places.
    return librosa.feature.melspectrogram(
        y=np.pad(samples, (FFT_SIZE - WINDOW) // 2),
        sr=RATE,
        n_fft=FFT_SIZE,
        win_length=WINDOW,
        hop_length=HOP,
        center=False,
        power=1,
        n_mels=40,
        fmin=50,
        fmax=10_000,
    )


def _gap(features, mel):
    first = np.log(np.maximum(mel[:, : (10 * RATE - WINDOW) // HOP + 1], 1e-5))
    return np.abs(scipy.fft.dct(first.mean(axis=1), norm="ortho")[:18] - features[0, :18]).max()


def _whole_file(path, seconds):
    task = f"Default features of {seconds} s of MP3"
    ours, audio = cpu_seconds(partial(describe_audio, path), 2)
    theirs, mel = cpu_seconds(partial(_librosa_mel, path), 2)
    note = (
        f"{audio.ends[-1]:.0f} s and {mel.shape[1] * HOP / RATE:.0f} s read; ours computes two "
        "spectrograms and their statistics, theirs one spectrogram"
    )
    yield Comparison(task, LIBROSA, ours, theirs, note)
    peaks = (peak_megabytes(partial(work, path)) for work in (describe_audio, _librosa_mel))
    yield Comparison(f"{task}: peak memory", LIBROSA, *peaks, "arrays only", unit="MB")
