import sys
from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from sounds import melody, written

from bagwise import BagwiseError
from bagwise.audio import AudioSettings, clip_features, describe_audio
from bagwise.audio.describe import prepare
from bagwise.audio.paper import feature_weights
from bagwise.audio.rich import RichFeatures
from bagwise.audio.settings import PaperSettings
from bagwise.audio.spectra import Spectrogram, mel_edges, taper
from bagwise.audio.tones import Tones

RATE = 22_050


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, length).astype("f")


def plain_mel(samples, width, hop, size):
    """NumPy's FFT and librosa's filters."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), width)[::hop]
    magnitudes = np.abs(np.fft.rfft(frames * librosa.filters.get_window("hann", width), size))
    return librosa.filters.mel(sr=RATE, n_fft=size, n_mels=40, fmin=50, fmax=10_000) @ magnitudes.T


@given(
    st.sampled_from([(256, 256), (257, 1024), (551, 1024), (2051, 4096)]),
    st.integers(1, 600),
    st.integers(2, 140),
)
def test_the_spectrogram_equals_a_library_fft(sizes, hop, n_frames):
    width, size = sizes
    samples = noise(width + hop * n_frames - 1, seed=hop)
    ours = Spectrogram(taper(width), hop, mel_edges(40, 50, 10_000), RATE)(samples)
    np.testing.assert_allclose(ours, plain_mel(samples, width, hop, size), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("log_envelope", [False, True])
def test_the_papers_features_follow_its_recipe(log_envelope):
    samples = (melody(10) + noise(10 * RATE) / 10).astype("f")
    mel = plain_mel(samples, 551, 220, 1024)
    mfccs = scipy.fft.dct(np.log(mel), axis=0, norm="ortho")[:18]
    covariance = np.cov(mfccs)
    covariance[np.diag_indices(18)] = np.log(covariance.diagonal())
    window = librosa.filters.get_window("hann", mel.shape[1])
    spectra = np.abs(np.fft.rfft(mel.reshape(4, 10, -1).sum(1) * window / window.sum(), 1003))
    slow = spectra[:, np.fft.rfftfreq(1003, 220 / RATE) <= 10]
    cepstra = scipy.fft.dct(np.log(slow) if log_envelope else slow, norm="ortho")[:, :50]

    ours = prepare(AudioSettings(features="paper", paper={"log_envelope": log_envelope}))(samples)
    expected = [mfccs.mean(axis=1), covariance[np.triu_indices(18)], cepstra]
    np.testing.assert_allclose(ours, np.concatenate(expected, axis=None), rtol=1e-3, atol=2e-4)


def test_clip_features_has_189_spectral_and_200_temporal_columns(tmp_path):
    assert clip_features(str(written(tmp_path / "a.wav", melody(23)))).shape == (3, 389)
    np.testing.assert_allclose(feature_weights(PaperSettings()) ** 2, [1] * 189 + [0.5] * 200)


@pytest.mark.parametrize("features", ["rich", "paper"])
@pytest.mark.parametrize(
    ("rate", "channels"),
    [(8_000, [1]), (16_000, [1, 1]), (44_100, [1.4, 0.6]), (96_000, [1] * 6)],
)
def test_rates_and_layouts_are_read_alike(tmp_path, features, rate, channels):
    def described(samples, rate):
        path = written(tmp_path / "a.wav", samples, rate, subtype="FLOAT")
        return describe_audio(path, AudioSettings(features=features)).features[0]

    usual, other = (described(melody(4, seed=seed), RATE) for seed in (0, 1))
    unusual = described(np.outer(melody(4, rate), channels), rate)
    assert np.linalg.norm(unusual - usual) < 0.05 * np.linalg.norm(other - usual)


def test_only_the_loudness_depends_on_gain_and_nothing_on_an_offset():
    samples = (melody(5) + noise(5 * RATE) / 10).astype("f")
    loud, quiet = RichFeatures()(samples), RichFeatures()(samples / 64 + np.float32(0.01))
    np.testing.assert_allclose(quiet[:-1], loud[:-1], rtol=0.01, atol=0.01)
    assert loud[-1] - quiet[-1] == pytest.approx(np.log(64), abs=0.01)


def test_a_short_call_stands_out_from_steady_noise():
    backgrounds = np.array([RichFeatures()(noise(10 * RATE, seed)) for seed in range(6)])
    samples, time = noise(10 * RATE, 6), np.arange(RATE // 5) / RATE
    samples[RATE : RATE + len(time)] += 0.3 * np.sin(2 * np.pi * (5_000 + 2_000 * time) * time)
    departure = np.abs(RichFeatures()(samples) - backgrounds.mean(axis=0))
    assert np.sum(departure > 20 * backgrounds.std(axis=0) + 0.05) >= 3


def test_tones_find_the_fundamental():
    time = np.arange(RATE) / RATE
    samples = sum(np.sin(2 * np.pi * 220 * k * time) / k for k in range(1, 7))
    clarity_and_pitch = next(part for part in Tones(RATE)(samples) if np.shape(part) == (2, 3))
    assert 55 * 2 ** (clarity_and_pitch[1] / 24) == pytest.approx([220] * 3)


def test_threads_give_the_same_features(tmp_path):
    paths = [written(tmp_path / f"{seed}.wav", melody(11, seed=seed)) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(describe_audio, paths))
    for path, audio in zip(paths, together, strict=True):
        np.testing.assert_array_equal(audio.features, describe_audio(path).features)


def test_pretrained_features_without_the_extra_give_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BagwiseError, match=r'pip install "\.\[pretrained\]"'):
        prepare(AudioSettings(features="pretrained", model="any/model"))
