import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate
from sounds import melody, written

from bagwise import BagwiseError
from bagwise.audio.decode import decode, probe

RATE = 22_050
COVER_ART = b"ID3\3\0\0\0\4\0\0" + np.random.default_rng(0).bytes(1 << 16)


def decoded(path, rate=RATE):
    return np.concatenate([block.copy() for block in decode(path, rate)])


def encoded(path, codec, samples, rate=RATE, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.array([samples] * 2, "f"), "fltp", "stereo")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def delay(samples, original):
    """Seconds by which the last whole second of `original` is late in `samples`."""
    start = len(original) - 2 * RATE
    return (correlate(samples, original[start : start + RATE], "valid").argmax() - start) / RATE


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
        ("a.wav", 256_000, {}),
        ("a.w64", 44_100, {"subtype": "PCM_32"}),
        ("a.caf", 44_100, {"subtype": "DOUBLE"}),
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
    np.testing.assert_allclose(decoded(path), soundfile.read(path)[0], atol=1e-5)


def test_an_mp3_cut_in_half_ends_where_its_audio_does(tmp_path):
    path = written(tmp_path / "a.mp3", melody(8), bitrate_mode="CONSTANT", compression_level=0.5)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert soundfile.info(path).duration == 8
    assert len(decoded(path)) / RATE == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("alter", "seconds", "within"),
    [
        pytest.param(lambda mp3: mp3[mp3.index(mp3[:2], 100) :], 8, 0.15, id="no length header"),
        pytest.param(lambda mp3: mp3 + mp3, 16, 0.15, id="joined"),
        pytest.param(lambda mp3: bytes(700) + mp3, 8, 0.15, id="padded"),
        pytest.param(lambda mp3: mp3 + b"TAG" + bytes(125), 8, 0.01, id="tag at the end"),
        pytest.param(lambda mp3: mp3 + COVER_ART + mp3, 16, 0.2, id="joined, with cover art"),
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


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "mp3"), ("a.flac", "flac"), ("a.m4a", "aac"), ("a.opus", "libopus")],
)
def test_what_follows_a_damaged_stretch_keeps_its_time(tmp_path, name, codec):
    path = encoded(tmp_path / name, codec, melody(8, 48_000), 48_000)
    content = bytearray(path.read_bytes())
    tenth = len(content) // 10
    content[3 * tenth : 4 * tenth] = bytes(tenth)
    path.write_bytes(content)
    samples = decoded(path)
    assert (samples == 0).sum() > RATE / 2
    assert delay(samples, melody(8)) == pytest.approx(0, abs=0.001)


def test_damage_in_a_stream_of_varying_bit_rate_keeps_about_its_length(tmp_path):
    content = encoded(path := tmp_path / "a.aac", "aac", melody(8)).read_bytes()
    tenth = len(content) // 10
    path.write_bytes(content[: 3 * tenth] + bytes(tenth) + content[4 * tenth :])
    assert delay(decoded(path), melody(8)) == pytest.approx(0, abs=0.15)


def test_a_clock_that_leaps_adds_no_hours_of_silence(tmp_path):
    with av.open(str(path := tmp_path / "a.mka"), "w") as container:
        stream = container.add_stream("pcm_s16le", rate=RATE, layout="mono")
        for second in (0, 3, 36_000):
            frame = av.AudioFrame.from_ndarray(np.ones((1, RATE), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = RATE, second * RATE
            container.mux(stream.encode(frame))
    assert (decoded(path)[RATE // 2 :: RATE] != 0).tolist() == [True, False, False, True, True]


@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2)])
def test_the_rate_or_the_channels_may_change_within_a_file(tmp_path, rate, channels):
    first = written(tmp_path / "a.mp3", melody(2, 44_100, seed=1), 44_100).read_bytes()
    samples = np.column_stack([melody(4, rate)] * channels)
    second = written(tmp_path / "a.mp3", samples, rate).read_bytes()
    (path := tmp_path / "a.mp3").write_bytes(first + second)
    assert delay(decoded(path), melody(4)) == pytest.approx(2, abs=0.2)


def test_unlike_ogg_files_that_were_joined_are_read_whole(tmp_path):
    path, kinds = tmp_path / "a.ogg", [(44_100, "VORBIS"), (8_000, "VORBIS"), (48_000, "OPUS")]
    parts = [written(path, melody(2, r), r, subtype=codec).read_bytes() for r, codec in kinds]
    path.write_bytes(b"".join(parts))
    samples = decoded(path)
    assert len(samples) / RATE == pytest.approx(6, abs=0.05)
    assert np.std(samples[-2 * RATE :] - melody(2)) < 0.1 * np.std(samples)


def test_eight_channels_are_averaged(tmp_path):
    channels = np.zeros((RATE, 8))
    channels[:, 6] = melody(1)
    samples = decoded(written(tmp_path / "a.ogg", channels))
    assert np.std(8 * samples - melody(1)[: len(samples)]) < 0.2 * np.std(melody(1))


def test_a_wav_whose_recorder_never_finished_the_header(tmp_path):
    content = bytearray(written(path := tmp_path / "a.wav", melody(2)).read_bytes())
    content[4:8] = content[40:44] = bytes(4)
    path.write_bytes(content)
    np.testing.assert_allclose(decoded(path), melody(2), atol=1e-4)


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


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[("a.m4a", "aac"), ("a.aac", "aac"), ("a.mp4", "aac"), ("a.oga", "flac")],
        *[("a.wv", "wavpack"), ("a.webm", "libopus"), ("a.ac3", "ac3"), ("a.mts", "mp2")],
    ],
)
def test_other_containers_are_read(tmp_path, name, codec):
    samples = decoded(encoded(tmp_path / name, codec, melody(3, 48_000), 48_000))
    assert len(samples) / RATE == pytest.approx(3, abs=0.05)
    assert delay(samples, melody(3)) == pytest.approx(0, abs=0.025)


def test_a_title_that_is_not_utf_8_stops_nothing(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.wav", "w", RATE, 1) as file:
        file.title = "Cafe"
        file.write(melody(1))
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert len(decoded(path)) == RATE


def test_a_cut_m4a_is_read_if_its_index_survives(tmp_path):
    first = encoded(tmp_path / "first.m4a", "aac", melody(4), movflags="faststart")
    last = encoded(tmp_path / "last.m4a", "aac", melody(4))
    for path in (first, last):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(decoded(first)) / RATE == pytest.approx(2, abs=0.4)
    with pytest.raises(BagwiseError, match="header is missing"):
        decoded(last)


def test_a_playlist_opens_no_other_file_and_no_url(tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    written(tmp_path / "other.mp3", melody(1))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in [
            ("a.mp3", "ffconcat version 1.0\nfile other.mp3\n"),
            ("a.m3u8", hls.format("other.mp3")),
            ("b.m3u8", hls.format(f"http://127.0.0.1:{server.server_port}/other.mp3")),
        ]:
            (tmp_path / name).write_text(text)
            with pytest.raises(BagwiseError, match="not audio"):
                decoded(tmp_path / name)
        server.shutdown()
    assert not requests


def test_a_header_tells_how_a_file_was_encoded(tmp_path):
    path = written(tmp_path / "a.wav", np.zeros((512_000, 2)), 256_000)
    assert probe(path) == (256_000, 256_000 * 32, 2, "pcm_s16le", 2)
    assert probe(written(tmp_path / "a.mp3", melody(1))).codec == "mp3"


def test_opus_gains_no_sound_above_the_band_that_was_encoded(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 16_000)
    options = {"format": "OGG", "subtype": "OPUS", "compression_level": 0.98}
    path = written(tmp_path / "a.opus", noise, 16_000, **options)
    spectrum = np.abs(np.fft.rfft(decoded(path) * np.hanning(RATE), RATE))  # one bin a hertz
    assert probe(path).sample_rate == 16_000
    assert spectrum[8_100:].max() < 1e-4 * spectrum.max()


def test_listing_a_folder_loads_neither_ffmpeg_nor_numba():
    code = "import sys, bagwise.audio.decode; assert not {'av', 'numba'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
