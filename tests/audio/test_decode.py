import sys

import numpy as np
import pytest
import soundfile
from sounds import melody, written

from bagwise import BagwiseError
from bagwise.audio.decode import decode

RATE = 22_050


def decoded(path, rate=RATE):
    return np.concatenate([block.copy() for block in decode(path, rate)])


def write_m4a(path, samples, rate):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("aac", rate=rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.array([samples] * 2, "f"), "fltp", "stereo")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.fixture(scope="module")
def mp3(tmp_path_factory):
    """Eight seconds at a varying bit rate, which starts at its highest."""
    samples = melody(8)
    samples[:4000] = np.random.default_rng(0).uniform(-0.5, 0.5, 4000)
    path = tmp_path_factory.mktemp("mp3") / "a.mp3"
    return written(path, samples, bitrate_mode="VARIABLE", compression_level=0.3).read_bytes()


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("a.wav", 8_000, {"subtype": "PCM_U8"}),
        ("a.wav", 96_000, {"subtype": "FLOAT"}),
        ("a.flac", 44_100, {"subtype": "PCM_24"}),
        ("a.aiff", 22_050, {}),
        ("a.ogg", 44_100, {}),
        ("a.opus", 48_000, {"format": "OGG", "subtype": "OPUS"}),
        ("a.MP3", 44_100, {}),
        ("really a wav.mp3", 16_000, {"format": "WAV"}),
    ],
)
def test_every_format_gives_the_music_back(tmp_path, name, rate, options):
    stereo = np.column_stack([1.5 * melody(3, rate), 0.5 * melody(3, rate)])
    samples = decoded(written(tmp_path / name, stereo, rate, **options))
    assert len(samples) == 3 * RATE
    assert np.std(samples - melody(3)) < 0.1 * np.std(samples)


def test_blocks_of_an_mp3_join_without_a_seam(tmp_path, mp3):
    (path := tmp_path / "a.mp3").write_bytes(mp3)
    np.testing.assert_allclose(decoded(path), soundfile.read(path)[0], atol=1e-6)


def test_an_mp3_cut_in_half_ends_where_its_audio_does(tmp_path):
    path = written(tmp_path / "a.mp3", melody(8), bitrate_mode="CONSTANT", compression_level=0.5)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert soundfile.info(path).duration == 8
    assert len(decoded(path)) / RATE == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("alter", "seconds", "within"),
    [
        pytest.param(lambda mp3: mp3[mp3.index(mp3[:2], 100) :], 8, 0.15, id="no length header"),
        pytest.param(lambda mp3: mp3 + mp3, 16, 0.01, id="joined"),
        pytest.param(lambda mp3: bytes(700) + mp3, 8, 0.01, id="padded"),
        pytest.param(lambda mp3: mp3 + b"TAG" + bytes(125), 8, 0.01, id="tag at the end"),
        pytest.param(lambda mp3: mp3[:9000] + bytes(2000) + mp3[11000:], 7.5, 0.5, id="a hole"),
    ],
)
def test_untidy_mp3s_are_read_to_the_end(tmp_path, mp3, alter, seconds, within):
    (path := tmp_path / "a.mp3").write_bytes(alter(mp3))
    assert len(decoded(path)) / RATE == pytest.approx(seconds, abs=within)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
def test_a_file_cut_short_keeps_its_audio(tmp_path, name):
    path = written(tmp_path / name, melody(20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 7 < len(decoded(path)) / RATE < 11


def test_damage_inside_a_flac_is_not_taken_for_its_end(tmp_path):
    path = written(tmp_path / "a.flac", melody(20))
    content = path.read_bytes()
    path.write_bytes(content[:60_000] + bytes(5_000) + content[65_000:])
    with pytest.raises(BagwiseError, match="damaged"):
        decoded(path)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.mp3", b"", "empty"),
        ("a.wav", b"my notes on this take\n" * 50, "not audio"),
        ("a.mp3", b"<html>404</html>", "not audio"),
        ("a.mp3", np.random.default_rng(0).bytes(300_000), "not audio"),
        ("a.wav", None, "No such file"),
    ],
    ids=["empty", "text", "html", "noise", "missing"],
)
def test_an_unreadable_file_gives_the_true_reason(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BagwiseError, match=f"{name}: .*{reason}"):
        decoded(tmp_path / name)


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    with pytest.raises(BagwiseError, match="NaN"):
        decoded(written(tmp_path / "a.wav", [0, np.nan, 0], subtype="FLOAT"))


def test_m4a_is_read_with_the_extra(tmp_path):
    samples = decoded(write_m4a(tmp_path / "a.m4a", melody(3, 44_100), 44_100))
    assert len(samples) / RATE == pytest.approx(3, abs=0.03)
    assert np.corrcoef(samples[: 2 * RATE], melody(2))[0, 1] > 0.95


def test_a_broken_m4a_is_called_damaged(tmp_path):
    path = write_m4a(tmp_path / "a.m4a", melody(1), RATE)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(BagwiseError, match="damaged"):
        decoded(path)


def test_m4a_without_the_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (path := tmp_path / "a.m4a").write_bytes(b"\0\0\0\x18ftypM4A ")
    with pytest.raises(BagwiseError, match=r'pip install "\.\[m4a\]"'):
        decoded(path)
