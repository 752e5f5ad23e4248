"""Spans at default settings, on generated sounds whose true times are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal
from sounds import melody, written

from bagwise import Refiner
from bagwise.audio import describe_audio, localiser
from bagwise.audio.medium import MEDIUM
from bagwise.media.localiser import Doubted, Mark, ScoredFile

RATE = 32_000
CHIRP, HIGH, INSECT = range(3)


def sweep(seconds, low, high, rate):
    time = np.arange(round(seconds * rate)) / rate
    return signal.chirp(time, low, seconds, high) * signal.windows.tukey(len(time), 0.3)


class Study:
    """Recordings, each as its samples and its true (tag, start, end), learnt as `refine` does."""

    def __init__(self, folder, recordings, rate):
        self.folder, self.rate = folder, rate
        self.events = [events for _, events in recordings]
        paths = [written(folder / f"{n}.wav", x, rate) for n, (x, _) in enumerate(recordings)]
        self.settings = MEDIUM.settings({}, paths)
        described = [describe_audio(path, self.settings) for path in paths]
        tags = range(1 + max(tag for events in self.events for tag, _, _ in events))
        labels = np.array([np.isin(tags, [each[0] for each in row]) for row in self.events], "f")
        self.learner = Refiner().fit([each.features for each in described], labels)
        self.files = list(map(self.scored, described, labels, strict=True))
        self.localiser = MEDIUM.localiser(self.settings).fit(self.files)

    def scored(self, described, labels=None):
        bags = [described.features]
        bag = self.learner.predict_proba(bags)[0]
        if labels is None:
            clips = self.learner.instance_proba(bags)[0]
            return ScoredFile(vars(described), bag, clips, bag * np.nan, bag, clips)
        clips = self.learner.instance_proba(bags, labels[None])[0]
        return ScoredFile(vars(described), bag, clips, labels, labels, clips)

    def new(self, samples, labels=None):
        path = written(self.folder / "new.wav", samples, self.rate)
        return self.scored(describe_audio(path, self.settings), labels)

    def f1(self, files, events, fitted=None):
        """Each tag's F1 over frames."""
        found = [(fitted or self.localiser).locate(file).cells >= 0.5 for file in files]
        true, rate = [np.zeros_like(each) for each in found], self.localiser.per_second
        for frames, of_file in zip(true, events, strict=True):
            for tag, start, end in of_file:
                frames[int(start * rate) : int(np.ceil(end * rate)), tag] = True
        found, true = np.concatenate(found), np.concatenate(true)
        return 2 * (found & true).sum(axis=0) / np.maximum(found.sum(axis=0) + true.sum(axis=0), 1)


def outdoors(tags, seed, seconds=6):
    """Calls of 0.1 s at 3 kHz and at 12 kHz, a steady hiss at 7 kHz, and an untagged knock."""
    random = np.random.default_rng(seed)
    samples, events = random.normal(0, 0.01, seconds * RATE), []
    starts = iter(
        random.permutation(np.arange(0.2, seconds - 0.5, 0.7)) + random.uniform(0.03, 0.07)
    )
    for tag, hertz in [(CHIRP, 3_000), (HIGH, 11_500)] * 2 + [(None, 300)]:
        if tag in (*tags, None):
            start, call = next(starts), sweep(0.1, hertz, hertz * random.uniform(1.1, 1.2), RATE)
            samples[round(start * RATE) :][: len(call)] += 0.04 * call
            events += [] if tag is None else [(tag, start, start + 0.1)]
    if INSECT in tags:
        band = signal.butter(2, (6_500, 7_500), "bandpass", fs=RATE, output="sos")
        samples += signal.sosfilt(band, random.normal(0, 0.05, len(samples)))
        events.append((INSECT, 0, seconds))
    return samples, events


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    tags = [[CHIRP], [HIGH], [INSECT], [CHIRP, HIGH], [CHIRP, INSECT], [HIGH, INSECT]] * 3
    recordings = [outdoors(each, seed) for seed, each in enumerate(tags)]
    return Study(tmp_path_factory.mktemp("field"), recordings, RATE)


def test_brief_high_and_steady_sounds_each_get_their_true_times(field):
    assert field.localiser.sustained_.tolist() == [0, 0, 1]
    assert field.settings.frame_summaries
    assert field.f1(field.files, field.events).min() > 0.85
    new = [outdoors(tags, 100 + n) for n, tags in enumerate([[CHIRP], [HIGH, INSECT], []])]
    assert field.f1([field.new(x) for x, _ in new], [events for _, events in new]).min() > 0.8


def test_two_calls_are_found_in_fifteen_minutes(field):
    quiet, loud = (field.new(outdoors(tags, 7)[0]).arrays for tags in ([], [CHIRP]))
    pieces = [quiet] * 120 + [loud] + [quiet] * 29
    arrays = {name: np.concatenate([each[name] for each in pieces]) for name in [*loud][:-1]}
    arrays |= {"starts": 6.0 * np.arange(150), "ends": 6.0 * np.arange(1, 151)}
    file = replace(field.files[0], arrays=arrays, instances=np.zeros((150, 3), "f"))
    events = [(tag, 720 + start, 720 + end) for tag, start, end in outdoors([CHIRP], 7)[1]]
    assert field.f1([file], [events])[CHIRP] > 0.8


def test_blocks_of_frames_are_placed_as_the_whole_file_is(field, monkeypatch):
    whole = field.localiser.locate(field.files[3]).cells
    monkeypatch.setattr("bagwise.audio.events._FRAMES_AT_ONCE", 7)
    np.testing.assert_allclose(field.localiser.locate(field.files[3]).cells, whole, atol=1e-6)


def test_repeating_a_file_barely_moves_its_scores(field):
    samples, _ = outdoors([CHIRP, INSECT], 50)
    once, often = (field.localiser.locate(field.new(np.tile(samples, n))) for n in (1, 12))
    assert often.bag == pytest.approx(once.bag, abs=0.1)
    assert often.cells.max(axis=0) == pytest.approx(once.cells.max(axis=0), abs=0.1)


def test_a_stated_tag_gets_a_span_and_an_absent_tag_or_silence_gets_zero(field):
    samples, _ = outdoors([HIGH], 51)
    samples[-RATE:] = 0
    cells = field.localiser.locate(field.new(samples, np.array([1, 0, 1], "f"))).cells
    assert (cells.max(axis=0) >= 0.5).tolist() == [True, False, True]
    assert not cells[:, HIGH].any()
    assert not cells[-10:].any()
    silence = field.new(np.zeros(RATE // 20), np.ones(3, "f"))
    assert not field.localiser.locate(silence).cells.any()


def test_a_mark_sets_its_own_frames_and_shrinks_nothing_else(field):
    file = field.files[3]
    before = field.localiser.locate(file).cells
    for frames in (np.arange(57, 59), before[:, CHIRP].argmax()[None], np.arange(60)):
        after = field.localiser.locate(replace(file, marks=[Mark(frames, CHIRP, True)])).cells
        assert (after >= before).all()
        # A mark on a whole clip says only that the tag is somewhere in it.
        assert (after[frames, CHIRP] == 1).all() == (len(frames) < 60)
    denied = np.flatnonzero(before[:, CHIRP] >= 0.5)
    after = field.localiser.locate(replace(file, marks=[Mark(denied, CHIRP, False)])).cells
    assert not after[denied, CHIRP].any()


def test_marks_part_two_tags_that_always_come_together(tmp_path):
    recordings = [outdoors([CHIRP, HIGH] if n % 3 else [INSECT], n) for n in range(12)]
    study = Study(tmp_path, recordings, RATE)
    marked = list(study.files)
    for n in (1, 2, 4):
        marks = [
            Mark(np.arange(int(10 * a), int(10 * b) + 1), t, True) for t, a, b in study.events[n]
        ]
        marked[n] = replace(marked[n], marks=marks)
    taught = MEDIUM.localiser(study.settings).fit(marked)
    others = study.files[5:], study.events[5:]
    assert study.f1(*others)[:2].max() < 0.75
    assert study.f1(*others, taught)[:2].min() > 0.85


def test_a_noise_that_only_some_of_a_tags_files_share_is_not_the_tag(tmp_path):
    def recording(n):
        samples, events = outdoors([CHIRP] if n < 8 else [HIGH], n)
        for start in np.arange(0.6, 5.5, 0.7) if n < 3 else ():
            samples[round(start * RATE) :][: RATE // 5] += 0.05 * sweep(0.2, 900, 1_300, RATE)
        return samples, events

    study = Study(tmp_path, list(map(recording, range(14))), RATE)
    assert study.f1(study.files[:3], study.events[:3])[CHIRP] > 0.8


def test_soft_and_constant_tags_are_learnt_from_a_bounded_sample(field, monkeypatch):
    def unsure(file):
        presence = np.append(0.05 + 0.9 * file.presence, [0, 1]).astype("f")
        clips = np.append(file.instances, [[0, 1]], axis=1).astype("f")
        return ScoredFile(file.arrays, presence, clips, presence * np.nan, presence, clips)

    monkeypatch.setattr(localiser, "_MOST_FILES", 14)
    files = list(map(unsure, field.files))
    alone, shared = (MEDIUM.localiser(field.settings).fit(files, workers=n) for n in (1, 2))
    assert field.f1(files, field.events, alone)[:3].min() > 0.75
    assert np.isfinite(alone.locate(files[0]).cells).all()
    assert np.array_equal(alone.locate(files[0]).cells, shared.locate(files[0]).cells)


def test_a_bat_is_heard_at_256_khz_and_placed_to_20_ms(tmp_path):
    def night(tag, seed, rate=256_000):
        random = np.random.default_rng(seed)
        samples, events = random.normal(0, 3e-5, rate), []
        for start in np.arange(0.105, 0.9, 0.2) + 0.02 * random.integers(3, size=4):
            pulse = sweep(0.006, 60_000 + 40_000 * tag, 40_000 + 40_000 * tag, rate)
            samples[round(start * rate) :][: len(pulse)] += 0.002 * pulse
            events.append((tag, start, start + 0.006))
        return samples, events

    study = Study(tmp_path, [night(n % 2, n) for n in range(10)], 256_000)
    assert study.localiser.per_second == 50
    assert not study.files[0].arrays["silent"].any()
    samples, events = night(1, 99)
    assert study.f1([study.new(samples)], [events])[1] > 0.8


def test_a_solo_of_30_s_starts_and_ends_within_a_second(tmp_path):
    def song(tag, seed, rate=16_000):
        random = np.random.default_rng(seed)
        samples, start = melody(60, rate, seed), random.uniform(2, 28)
        notes = np.repeat(random.integers(0, 8, 60), rate // 2)
        phases = 2 * np.pi * np.cumsum((4_000, 90)[tag] * 2 ** (notes / 12)) / rate
        samples[round(start * rate) :][: len(phases)] += 0.1 * np.sin(phases)
        return samples, [(tag, start, start + 30)]

    study = Study(tmp_path, [song(n % 2, n) for n in range(8)], 16_000)
    assert study.localiser.sustained_.tolist() == [1, 1]
    assert not study.settings.frame_summaries
    assert study.f1(study.files, study.events).min() > 1 - 1 / 30


def test_the_unmarked_run_with_most_expected_errors_is_asked_about_within_one_clip():
    times = {"starts": np.array([0.0, 10]), "ends": np.array([10, 14.95])}
    cells = np.zeros((150, 3))
    cells[5:8, 0], cells[20:60, 0], cells[70:80, 0] = 0.5, 0.99, 0.3
    cells[97:, 1], cells[:, 2] = 0.4, 0.05

    def doubts(*marks, sustained=0):
        fitted = localiser.FrameLocaliser()
        fitted.sustained_ = np.full(3, sustained)
        return fitted.doubts(ScoredFile(times, *[np.ones(3)] * 5, marks), cells)

    second = Doubted(1, pytest.approx(20), 0, 10, 14.95)
    assert doubts() == [Doubted(0, pytest.approx(3), 0, 7, 8), second]
    answered = Mark(np.arange(70, 80), 0, True)
    assert doubts(answered) == [Doubted(0, pytest.approx(1.5), 0, 0.5, 0.8), second]
    assert doubts(sustained=1) == [Doubted(0, pytest.approx(4.9), 0, 0, 10), second]
    cells[73:75, 0] = 0.7
    assert doubts()[0] == Doubted(0, pytest.approx(3), 0, 7.3, 7.5)
