"""Composing and playing the generated music: a four-chord song that instruments join and leave."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from bagwise.bags import Array
from bagwise.datasets._instruments import HAT, KICK, SAMPLE_RATE, SNARE, VOICES, drum_kit

INSTRUMENTS = tuple(sorted([*VOICES, "drums"]))
SECTION_SECONDS = 10
_ENDING_SECONDS = 2

_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
_PROGRESSIONS = ((0, 4, 5, 3), (5, 3, 0, 4), (0, 5, 3, 4), (0, 3, 1, 4), (5, 4, 3, 4))
_RHYTHMS = (
    (1, 1, 2), (1.5, 0.5, 2), (1, 0.5, 0.5, 2), (2, 1, 1), (0.5, 0.5, 1, 1, 1), (1, 1, 1, 1),
)  # fmt: skip
_OCTAVES = {"bass": -2, "bells": 1, "flute": 1, "guitar": -1}
_ECHOES = ((0.043, 0.5), (0.071, 0.4), (0.113, 0.3), (0.197, 0.2))  # seconds, strength

# The beat on which it starts, its degree of the scale (or its drum), and its length in beats.
Note = tuple[float, int, float]


class Band:
    """An artist's own instruments, key, tempo and room."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._voices = {name: voice.varied(random) for name, voice in VOICES.items()}
        self._drums = drum_kit(random)
        self._tonic = int(random.integers(56, 64))
        self._bars = int(random.integers(3, 6))  # to a section: 72, 96 or 120 beats a minute
        self._beat_seconds = SECTION_SECONDS / (4 * self._bars)
        self._room = random.uniform(0.2, 0.7)
        self._sound = cache(self._play_note)

    def play(self, sections: Sequence[Collection[str]]) -> Array:
        """A song with the given instruments in each section, and a closing note."""
        random = self._random
        song = np.zeros((len(sections) * SECTION_SECONDS + _ENDING_SECONDS) * SAMPLE_RATE, "f")
        chords = _PROGRESSIONS[random.integers(len(_PROGRESSIONS))]
        phrase = {
            name: [list(_bar(name, chord, random)) for chord in chords] for name in INSTRUMENTS
        }
        n_bars = len(sections) * self._bars
        for bar in range(n_bars):
            for name in sorted(sections[bar // self._bars]):
                for beat, degree, beats in phrase[name][bar % len(chords)]:
                    self._add(song, name, (4 * bar + beat, degree, beats))
        for name in sorted(sections[-1]):
            self._add(song, name, (4 * n_bars, 0, 1))

        dry = song.copy()
        for seconds, strength in _ECHOES:
            delay = round(seconds * SAMPLE_RATE)
            song[delay:] += self._room * strength * dry[:-delay]
        return song * float(random.uniform(0.5, 0.9) / np.abs(song).max())

    def _add(self, song: Array, name: str, note: Note) -> None:
        beat, degree, beats = note
        start = round((beat * self._beat_seconds + self._random.uniform(0, 0.008)) * SAMPLE_RATE)
        sound = self._sound(name, degree, beats)[: len(song) - start]
        song[start : start + len(sound)] += self._random.uniform(0.8, 1) * sound

    def _play_note(self, name: str, degree: int, beats: float) -> Array:
        if name == "drums":
            return self._drums[degree]
        octave, step = divmod(degree, len(_MAJOR_SCALE))
        pitch = self._tonic + 12 * (octave + _OCTAVES.get(name, 0)) + _MAJOR_SCALE[step]
        return self._voices[name].note(pitch, beats * self._beat_seconds)


def _bar(name: str, root: int, random: np.random.Generator) -> Iterator[Note]:
    """What an instrument plays over one bar of the chord on the degree `root`."""
    triad = sorted((root + third) % 7 for third in (0, 2, 4))
    rhythm = _RHYTHMS[random.integers(len(_RHYTHMS))]
    onsets = list(zip(np.cumsum((0, *rhythm[:-1])).tolist(), rhythm, strict=True))
    if name == "drums":
        yield from ((beat, KICK, 1) for beat in (0, 2, random.choice((1.5, 2.5, 3.5))))
        yield from ((beat, SNARE, 1) for beat in (1, 3))
        yield from ((eighth / 2, HAT, 1) for eighth in range(8))
    elif name == "bass":
        yield from ((beat, root, beats) for beat, beats in onsets)
    elif name == "strings":
        yield from ((0, degree, 4) for degree in triad)
    elif name == "piano":
        yield from ((beat, degree, beats) for beat, beats in onsets for degree in triad)
    elif name == "guitar":
        picking = (0, 4, 7, 9, 7, 4, 7, 4)
        yield from ((eighth / 2, root + step, 1) for eighth, step in enumerate(picking))
    elif name == "bells":
        yield from ((beat, triad[random.integers(3)], 1) for beat in (0, 1.5, 3))
    else:
        # A melody leans on the chord, and passes between its notes only on short ones.
        degree = triad[random.integers(3)]
        for beat, beats in onsets:
            yield beat, degree + int(beats < 1 and beat % 1 > 0), beats
            near = [other for other in (*triad, triad[0] + 7) if 0 < abs(other - degree) < 4]
            degree = near[random.integers(len(near))]
