"""The command from end to end, on generated files in which each tag's place is known."""

import csv
import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from planted import planted_bags

from bagwise import load_model, parallel
from bagwise.evaluation import trust as fitting
from bagwise.learners import refiner
from bagwise.media import collection as contents
from bagwise.model.verdicts import CHANCE, TOO_LITTLE, TagTrust
from bagwise.outputs import results

RATE = 8000
PITCHES = {"hum": 200, "whistle": 2500}
LOCALISED = ("refine", "music", "--tags", "tags.csv", "-o", "out", "--clip", "1")
REFINE = (*LOCALISED, "--no-localise")


def record(path, seconds):
    """Faint noise, with a tone in each second that names one. None is a second of silence."""
    rng = np.random.default_rng(list(path.name.encode()))
    moments = np.arange(RATE) / RATE
    pieces = [
        0.3 * np.sin(2 * np.pi * PITCHES.get(name, 0) * moments) + rng.normal(0, 0.02, RATE)
        if name is not None
        else np.zeros(RATE)
        for name in seconds
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(pieces), RATE)


def write_csv(path, *rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def table(name):
    return pd.read_csv(name, keep_default_na=False, dtype={"bag": str})


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def music(tmp_path):
    """Sixteen files of 3 s by eight artists. File n has its tag in second n % 3."""
    truth = {f"artist {n // 2}/album/{n}.wav": ([*PITCHES][n % 2], n % 3) for n in range(16)}
    for name, (tag, second) in truth.items():
        record(tmp_path / "music" / name, [tag if at == second else "" for at in range(3)])
    write_csv(tmp_path / "tags.csv", ("file", "tags"), *((n, t) for n, (t, _) in truth.items()))
    return truth


@pytest.fixture
def features(tmp_path):
    bags, labels, _ = planted_bags(n_tags=2)
    frame = pd.DataFrame(bags.instances * 10.0 ** np.arange(-3, 3)).add_prefix("f")
    frame.insert(0, "bag", [f"{bag:03}" for bag in bags.bag_of])
    frame["tags"] = [";".join(np.array(["a", "b"])[row == 1]) or "c" for row in labels[bags.bag_of]]
    frame.to_csv(tmp_path / "bags.csv", index=False)
    return frame


def test_refine_finds_each_tags_second_and_predict_and_search_agree(bagwise, music):
    record(Path("music/untagged.wav"), ["", "whistle", "whistle", None])
    Path("music/empty.mp3").touch()
    Path("music/words.wav").write_text("not audio")
    with Path("tags.csv").open("a") as sheet:
        sheet.write("artist 0/album/00.wav,hum\nempty.mp3,hum\n")
    summary = bagwise(*REFINE).out
    assert "Read 17 audio files: 52 clips, 1 of them silent" in summary
    assert "Found 2 tags for 16 audio files, leaving 1 out of training." in summary
    assert "The nearest is 'artist 0/album/0.wav'" in summary
    assert table("out/skipped.csv").file.tolist() == ["empty.mp3", "words.wav"]
    assert table("out/unmatched.csv").line.tolist() == [18, 19]
    assert table("out/trust.csv")[["bags", "trust"]].values.tolist() == [[8, "good"]] * 2

    scores, refined = table("out/scores.csv"), table("out/refined.csv")
    assert [*scores] == [*refined] == ["file", "start", "end", "hum", "whistle"]
    for name, (tag, second) in music.items():
        clips = refined[refined.file == name].set_index("start")
        assert clips[tag].idxmax() == second
        assert not clips[[*PITCHES.keys() - {tag}]].any(axis=None)
    untagged = scores[scores.file == "untagged.wav"]
    assert (untagged.whistle > 0.5).tolist() == [False, True, True, False]
    assert untagged.iloc[-1].tolist() == ["untagged.wav", 3, 4, 0, 0]
    assert Path("out/labels/untagged.wav.txt").read_text() == "1.000000\t3.000000\twhistle\n"
    assert table("out/spans.csv").iloc[-1, :4].tolist() == ["untagged.wav", 1, 3, "whistle"]
    by_file = table("out/bags.csv").set_index("file")
    assert table("out/artists.csv").hum[0] == by_file.hum[:2].max()
    assert len(table("out/albums.csv")) == 8

    best = scores.loc[scores.hum.idxmax()]
    found = bagwise("search", "out", "HUM", "-n", "3").out.splitlines()
    assert len(found) == 3
    assert found[0] == f"{best.hum:.3f}  0:0{best.start}-0:0{best.end}  {best.file}"
    assert "Did you mean 'whistle'?" in bagwise("search", "out", "wistle", status=2).err

    bagwise("predict", "out/model.bagwise", "music", "-o", "new")
    assert Path("new/scores.csv").read_bytes() == Path("out/scores.csv").read_bytes()
    assert Path("new/index.html").exists()
    bagwise("predict", "out/model.bagwise", "music/untagged.wav", "-o", "out")
    assert len(table("out/scores.csv")) == 4
    assert Path("out/model.bagwise").exists()
    assert not Path("out/refined.csv").exists()


def test_a_saved_localiser_places_tags_as_it_did_on_any_number_of_cores(bagwise, music):
    record(Path("music/untagged.wav"), ["", "whistle", "whistle", None])
    bagwise(*LOCALISED, "--cores", "1")
    first, spans = snapshot("out"), table("out/spans.csv").query("file == 'untagged.wav'")
    assert spans.tag.tolist() == ["whistle"]
    assert spans[["start", "end"]].values[0] == pytest.approx([1, 3], abs=0.11)
    bagwise(*LOCALISED, "--cores", "2")
    assert snapshot("out") == first
    bagwise("predict", "out/model.bagwise", "music/untagged.wav", "-o", "new")
    assert table("new/spans.csv").values.tolist() == spans.values.tolist()


@pytest.mark.parametrize("data", ["music", "photos"])
def test_processes_write_what_one_thread_does(bagwise, music, monkeypatch, data):
    if data == "photos":
        Path("photos").mkdir()
        for n in range(12):
            pixels = np.random.default_rng(n).integers(100, 140, (40, 60, 3), np.uint8)
            pixels[:, 3 * n : 3 * n + 20, n % 2] = 250
            Image.fromarray(pixels).save(f"photos/{n}.{'tif' if n < 3 else 'png'}")
        write_csv(
            "tags.csv",
            ("file", "tags"),
            *((f.name, "ab"[int(f.stem) % 2]) for f in Path(data).iterdir()),
        )
    Path(data, "empty.wav" if data == "music" else "empty.png").touch()
    arguments = "refine", data, "--tags", "tags.csv", "-o", "out"
    summary, first = bagwise(*arguments, "--cores", 1, "--cache", "one"), snapshot("out")
    shutil.rmtree("out")
    monkeypatch.setattr(parallel, "_SECONDS_A_PROCESS", 1e-9)
    monkeypatch.setattr(parallel, "_processes", started := Mock(wraps=parallel._processes))
    assert bagwise(*arguments, "--cores", 2, "--cache", "two") == summary
    assert snapshot("out") == first
    assert started.call_count >= 4  # reading, learning where, placing and the page


def test_true_times_score_spans_and_train_nothing(bagwise, music):
    def values(shift):
        rows = [(name, at, at + 1 - shift, tag) for name, (tag, at) in music.items()]
        write_csv("truth.csv", ("file", "start", "end", "tags"), *rows)
        bagwise("evaluate", *LOCALISED[1:], "--truth", "truth.csv", "--folds", 2)
        return table("out/results.csv").set_index(["learner", "metric"]).value

    right = values(0)
    assert right["copy", "frame_f1"] == 0.5
    assert min(right["refiner", f"{held}frame_f1"] for held in ("", "held_out_")) > 0.8
    predictions = Path("out/predictions.csv").read_text()
    assert values(0.5)["refiner", "frame_f1"] < 0.7
    assert Path("out/predictions.csv").read_text() == predictions


def test_only_new_content_is_decoded_and_a_damaged_entry_is_rebuilt(bagwise, music):
    assert "16 decoded" in bagwise(*REFINE, "--cores", "1").out
    first = snapshot("out")
    cut, flipped, *_ = Path(".cache").rglob("*.arrays")
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[400] ^= 1
    flipped.write_bytes(content)
    assert "2 decoded" in bagwise(*REFINE, "--cores", "2").out
    assert snapshot("out") == first

    shutil.copy("music/artist 0/album/0.wav", "music/copy.wav")
    record(Path("music/artist 1/album/2.wav"), ["hum", "", ""])
    assert "1 decoded, 16 from the cache" in bagwise(*REFINE).out


def test_artists_tags_and_marks_in_a_second_sheet_train_one_model(bagwise, music):
    for n in range(16):
        record(Path(f"music/artist {n // 2}/album/{n}.wav"), [[*PITCHES][n // 2 % 2], "", ""])
    artists = [(f"Artist {n}", [*PITCHES][n % 2]) for n in range(8)]
    write_csv("tags.csv", ("artist", "tags"), *artists)
    marks = [("artist 0/album/0.wav", 0, 1, "", "hum"), ("artist 0/album/1.wav", 0, 1, "hum", "")]
    write_csv("marks.csv", ("file", "start", "end", "tags", "absent"), *marks)
    assert TOO_LITTLE in bagwise(*REFINE, "--tags", "marks.csv").out
    refined = table("out/refined.csv").set_index(["file", "start"]).hum
    assert (refined["artist 0/album/0.wav", 0], refined["artist 0/album/1.wav", 0]) == (0, 1)
    assert refined["artist 2/album/4.wav"].idxmax() == 0
    assert not refined["artist 1/album/2.wav"].any()
    assert f"hum ({TOO_LITTLE})" in Path("out/labels/artist 0/album/1.wav.txt").read_text()
    assert "These are guesses" in bagwise("search", "out", "hum").out


def test_photos_give_masks_and_hostile_names_stay_text(bagwise):
    colours = {"=1+1": (220, 30, 30), "../a/b": (30, 30, 220)}
    Path("photos").mkdir()
    rows = []
    for n in range(12):
        tag = [*colours][n % 2]
        pixels = np.full((40, 60, 3), (40, 150 + n, 40), np.uint8)
        pixels[:, :20] = colours[tag]
        Image.fromarray(pixels).save(f'photos/={n},"<img src=x>.png')
        rows.append((f'={n},"<img src=x>.png', f"{tag}|file|<img src=x>"))
    write_csv("tags.csv", ("file", "tags"), *rows)
    for _ in range(2):  # the second run must not take the first one's masks for photos
        summary = bagwise("refine", "photos", "--tags", "tags.csv", "-o", "photos/out").out
        assert "Read 12 images: 24 regions" in summary

    out = Path("photos/out")
    scores = table(out / "scores.csv")
    assert [*scores] == ["file", "region", "<img src=x>", "'=1+1", "../a/b", "file (tag)"]
    assert scores.file[0] == "'" + rows[0][0]
    for path in out.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)
    assert "<img src=x>" not in (out / "index.html").read_text()
    assert [path.name for path in (out / "masks" / rows[1][0]).iterdir()] == ["%2E.%2Fa%2Fb.png"]
    mask = np.asarray(Image.open(out / "masks" / rows[0][0] / "=1+1.png"))
    assert mask.shape == (40, 60)
    assert mask[:, :20].all()
    assert bagwise("search", out, "=1+1").out.splitlines()[0].endswith('"<img src=x>.png')
    assert "guesses" in bagwise("search", out, "file").out


def test_a_feature_file_needs_no_sheet_and_its_columns_go_by_name(bagwise, features):
    bagwise("refine", "bags.csv", "-o", "out")
    scores = table("out/scores.csv")
    assert [*scores] == ["bag", "instance", "b", "a", "c"]  # in the file's order
    assert scores.bag.tolist() == features.bag.tolist()
    assert (table("out/trust.csv").set_index("tag").auc[["a", "b"]] > 0.9).all()

    features.drop(columns="tags").iloc[:, ::-1].to_csv("reversed.csv", index=False)
    bagwise("predict", "out/model.bagwise", "reversed.csv", "-o", "new")
    pd.testing.assert_frame_equal(table("new/scores.csv"), scores, rtol=1e-4)
    features.drop(columns="f2").to_csv("fewer.csv", index=False)
    refused = bagwise("predict", "out/model.bagwise", "fewer.csv", "-o", "new", status=2)
    assert "fewer.csv has no feature 'f2'" in refused.err


def test_a_sheet_corrects_a_feature_files_own_labels(bagwise, features):
    bag = features.bag[features.tags == "a"].iloc[0]
    write_csv("marks.csv", ("bag", "instance", "tags", "absent"), (bag, "", "", "a"), (bag, 1, "b"))
    bagwise("refine", "bags.csv", "--tags", "marks.csv", "-o", "out", "--learner", "mi-svm")
    refined = table("out/refined.csv").set_index(["bag", "instance"]).loc[bag]
    assert not refined.a.any()
    assert refined.b[1] == 1


def test_trust_is_measured_on_held_out_bags(bagwise, features):
    noise = np.random.default_rng(1).normal(size=(len(features), 80))
    frame = pd.concat([features[["bag", "tags"]], pd.DataFrame(noise).add_prefix("f")], axis=1)
    frame.to_csv("noise.csv", index=False)
    bagwise("refine", "noise.csv", "-o", "out", "--learner", "naive")
    assert set(table("out/trust.csv").trust) == {CHANCE}


def test_trust_from_refiners_own_folds_agrees_with_refitting(bagwise, features, monkeypatch):
    """Bags that no row covers, and a part, shift the numbers by which Refiner lists its bags."""
    features.drop(columns="tags").to_csv("bare.csv", index=False)
    rows = [(bag, "", tags) for bag, tags in features.groupby("bag").tags.first().items()]
    write_csv("tags.csv", ("bag", "instance", "tags"), ("001", 0, "a"), *rows[5:])
    arguments = "refine", "bare.csv", "--tags", "tags.csv", "-o", "out"
    bagwise(*arguments)
    refitted = table("out/trust.csv").auc[:2]
    monkeypatch.setattr(fitting, "_ENOUGH_TO_TUNE_ON", 0)
    monkeypatch.delattr(fitting, "_from_refitting")
    bagwise(*arguments)
    assert refitted.min() > 0.9
    np.testing.assert_allclose(table("out/trust.csv").auc[:2], refitted, atol=0.06)


@pytest.mark.parametrize(("rare", "refits"), [(0, False), (12, True)])
def test_a_first_batch_vouches_only_for_tags_that_it_holds_enough_of(
    bagwise, monkeypatch, rare, refits
):
    bags, labels, _ = planted_bags(600)
    labels[rare or len(labels) :, 2] = 0
    np.savez("bags.npz", features=bags.instances, bag_ids=bags.bag_of, labels=labels)
    monkeypatch.setattr(refiner, "_VALUES_AT_ONCE", 10**6)
    monkeypatch.setattr(refiner, "_VALUES_A_BATCH", 10**6)
    monkeypatch.setattr(fitting, "_score_held_out", spy := Mock(wraps=fitting._score_held_out))
    bagwise("refine", "bags.npz", "-o", "out")
    assert len(load_model("out/model.bagwise").learner.held_out_rows_) < len(bags)
    assert spy.called == refits
    assert (table("out/trust.csv").auc[:2] > 0.9).all()


def test_a_large_collections_trust_comes_from_a_sample(bagwise, features, monkeypatch):
    monkeypatch.setattr(fitting, "_SAMPLED_INSTANCES", 40)
    monkeypatch.setattr(fitting, "_SAMPLED_BAGS", 12)
    sizes, score = [], fitting._score_held_out

    def watched(learner, corpus, is_test):
        sizes.append(corpus.bags.n_instances)
        return score(learner, corpus, is_test)

    monkeypatch.setattr(fitting, "_score_held_out", watched)
    bagwise("refine", "bags.csv", "-o", "out", "--learner", "naive")
    trust = table("out/trust.csv")
    assert max(sizes) <= 3 * 40 < len(features)
    assert (trust.bags + trust.bags_without == 60).all()
    assert (trust.auc[:2] > 0.8).all()


def test_features_and_scores_mapped_from_disk_give_the_same_results(bagwise, music, monkeypatch):
    bagwise(*REFINE, "--learner", "naive")
    in_memory = snapshot("out")
    monkeypatch.setattr(contents, "_IN_MEMORY", 0)
    bagwise(*REFINE, "--learner", "naive")
    assert snapshot("out") == in_memory


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        ((4, 100, 1.0), TOO_LITTLE),
        ((100, 4, 1.0), TOO_LITTLE),
        ((50, 50, None), TOO_LITTLE),
        ((5, 5, 0.8), CHANCE),
        ((50, 50, 0.7), "fair"),
        ((50, 50, 0.8), "good"),
    ],
)
def test_a_verdict_weighs_the_auc_by_the_bags(evidence, verdict):
    assert TagTrust("file", *evidence).verdict == verdict


def test_evaluate_writes_the_pipelines_table(bagwise, features):
    bagwise("evaluate", "bags.csv", "--learner", "naive", "--learner", "dmiml-l2", "-o", "out")
    rows = table("out/results.csv")
    assert [*rows] == ["learner", "granularity", "metric", "value", "sd"]
    assert rows[rows.metric == "bag_auc"].iloc[:, :3].values.tolist() == [
        [n, "bag", "bag_auc"] for n in ("naive", "dmiml-l2")
    ]
    per_tag = table("out/per_tag.csv").query("metric == 'bag_auc'")
    assert per_tag[per_tag.tag != "c"].groupby("learner").value.mean().min() > 0.9


def test_an_audio_model_of_format_2_scores_as_it_did(bagwise):
    """Release 0.1.0 made it from `music`. Changing the features would break it.

    At 8 kHz the top bands hold only rounding errors, which another FFT or processor changes.
    """
    record(Path("new/new.wav"), ["", "whistle", "hum"])
    bagwise("predict", Path(__file__).with_name("format-2-audio.bagwise"), "new", "-o", "out")
    expected = table(Path(__file__).with_name("format-2-audio.csv"))
    pd.testing.assert_frame_equal(table("out/scores.csv"), expected, atol=1e-2)
    assert table("out/trust.csv").trust.tolist() == ["good", "good"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_at_any_moment_loses_nothing_and_resumes(bagwise, music, stop):
    arguments = *REFINE, "--cores", "1", "--learner"

    def published():
        return {name: data for name, data in snapshot("out").items() if name.parts[0] != ".bagwise"}

    bagwise(*arguments, "naive")
    shutil.copytree("out", "earlier")
    earlier = published()
    shutil.rmtree(".cache")
    start = time.perf_counter()
    bagwise(*arguments, "dmiml-l2")
    duration, later = time.perf_counter() - start, published()
    for share in np.random.default_rng(stop).uniform(0, 1.2, 8 if stop == signal.SIGKILL else 3):
        shutil.rmtree(".cache")
        shutil.rmtree("out")
        shutil.copytree("earlier", "out")
        run = get_context("fork").Process(target=bagwise, args=(*arguments, "dmiml-l2"))
        run.start()
        time.sleep(share * duration)
        os.kill(run.pid, stop)
        run.join()
        if (left := published()) not in (earlier, later):
            assert all(data in (earlier.get(name), later.get(name)) for name, data in left.items())
            assert "Run it again" in bagwise("search", "out", "hum", status=2).err
        bagwise(*arguments, "dmiml-l2")
        assert published() == later


def test_a_full_disk_is_one_message_and_the_earlier_results_stay(bagwise, features, monkeypatch):
    arguments = "refine", "bags.csv", "-o", "out", "--learner"
    bagwise(*arguments, "naive")
    before = snapshot("out")

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(results, "write_exports", full)
    message = bagwise(*arguments, "dmiml-l2", status=2).err
    assert "out cannot be written to: No space left on device. Make room" in message
    assert snapshot("out") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("refine nowhere --tags tags.csv", "nowhere does not exist"),
        ("refine music", "no tags for music. Give --tags"),
        ("refine music --tags missing.csv", "missing.csv cannot be read"),
        ("refine music --tags tags.csv --learner refinr", "Did you mean 'refiner'?"),
        ("evaluate bags.csv --learner dmiml-l3", "no learner 'dmiml-l3'"),
        ("refine music --tags tags.csv --hop 20", "hop is longer than a clip"),
        ("refine music --tags tags.csv --features papr", "Did you mean 'paper'?"),
        ("refine bags.csv --clip 5", "--clip does not apply"),
        ("refine bags.csv --tags tags.csv", "No row of tags.csv matches"),
        ("predict tags.csv music", "tags.csv is damaged, or is not a bagwise model"),
        (f"predict {Path(__file__).with_name('format-2.bagwise')} music", "but music holds audio"),
    ],
)
def test_bad_input_is_one_message_and_leaves_nothing(bagwise, music, features, arguments, message):
    ran = bagwise(*arguments.split(), "-o", "out", status=2)
    assert message in ran.err
    assert len(ran.err.splitlines()) == 1
    assert not Path("out").exists()


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "bagwise", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "refine" in ran.stdout
    assert "numpy" not in ran.stderr
    assert "pydantic" not in ran.stderr
