import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sounds import melody, written

from bagwise import BagwiseError
from bagwise.audio import AudioSettings, clip_features, describe_audio
from bagwise.audio.clips import cut_clips

EACH_KIND = pytest.mark.parametrize("features", ["rich", "paper"])


@given(st.integers(1, 400), st.integers(1, 60), st.floats(0.05, 1), st.integers(1, 90))
def test_clips_cover_every_sample_whatever_the_blocks(total, length, overlap, block):
    hop, samples = max(1, length * overlap), np.arange(total, dtype="f")
    covered = set()
    for number, clip in cut_clips(np.split(samples, range(block, total, block)), length, hop):
        start = round(number * hop)
        np.testing.assert_array_equal(clip, samples[start : start + len(clip)])
        assert len(clip) == length or start + len(clip) == total
        assert not covered.issuperset(clip.tolist())
        covered.update(clip.tolist())
    assert len(covered) == total


@pytest.mark.parametrize(
    ("seconds", "settings", "times"),
    [
        (12, {}, [(0, 10), (10, 12)]),
        (3, {}, [(0, 3)]),
        (20, {}, [(0, 10), (10, 20)]),
        (10.04, {}, [(0, 10.04)]),
        (7, {"clip_seconds": 4, "hop_seconds": 2}, [(0, 4), (2, 6), (4, 7)]),
        (0.3, {"clip_seconds": 0.1}, [(0, 0.1), (0.1, 0.2), (0.2, 0.3)]),
    ],
)
def test_clips_have_true_times(tmp_path, seconds, settings, times):
    path = written(tmp_path / "a.wav", melody(seconds, 16_000), 16_000)
    audio = describe_audio(path, AudioSettings(**settings))
    assert list(zip(audio.starts, audio.ends, strict=True)) == times
    assert not audio.silent.any()


@EACH_KIND
@pytest.mark.parametrize("length", [1, 600, 3_000, 220_500])
@pytest.mark.parametrize("value", [0, 0.4])
def test_a_constant_of_any_length_is_silent_with_finite_features(tmp_path, features, length, value):
    path = written(tmp_path / "a.wav", np.full(length, value, float))
    audio = describe_audio(path, AudioSettings(features=features))
    assert audio.silent.tolist() == [True]
    assert np.isfinite(audio.features).all()


def test_a_gap_in_an_mp3_is_silent_but_a_quiet_passage_is_not(tmp_path):
    loud = np.random.default_rng(0).uniform(-0.5, 0.5, 88_200)
    samples = np.concatenate([loud, np.zeros(88_200), loud, loud / 500])
    audio = describe_audio(
        written(tmp_path / "a.mp3", samples, 44_100), AudioSettings(clip_seconds=2)
    )
    assert audio.silent.tolist() == [False, True, False, False]


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(minutes):
        with soundfile.SoundFile(tmp_path / "a.wav", "w", 8_000, 1) as file:
            for _ in range(minutes):
                file.write(minute)
        tracemalloc.start()
        assert len(clip_features(tmp_path / "a.wav")) == 6 * minutes
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    minute = melody(60, 8_000)
    clip_features(written(tmp_path / "a.wav", melody(1)))
    assert peak(12) < peak(1) + 1e6


def test_a_header_with_no_audio_is_refused(tmp_path):
    with pytest.raises(BagwiseError, match="no audio"):
        describe_audio(written(tmp_path / "a.wav", []))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hop_seconds": 11}, "Shorten the hop"),
        ({"clip_seconds": 0}, "clip_seconds"),
        ({"paper": {"sample_rate": 16_000}}, "half of sample_rate"),
        ({"paper": {"mel_bands": 24}}, "band_edges"),
        ({"paper": {"mel_band": 24}}, "mel_bands"),
    ],
)
def test_settings_that_do_not_fit_are_named(values, message):
    with pytest.raises(BagwiseError, match=message):
        AudioSettings.parse(values, where="audio")
