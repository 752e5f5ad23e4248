"""The sounds of the generated music: additive voices and a small drum kit."""

from dataclasses import dataclass, replace

import numpy as np

from bagwise.bags import Array

SAMPLE_RATE = 22_050
KICK, SNARE, HAT = range(3)
_TURN = np.float32(2 * np.pi)


@dataclass(frozen=True)
class Voice:
    """A pitched instrument.

    Attributes:
        partials: the strengths of the harmonics, or of the partials at `ratios`.
        attack, release: seconds.
        decay: how fast the fundamental dies, per second. Higher partials die faster.
        vibrato: its depth, as a share of the pitch.
        chorus: the detuning of a second player, likewise.
        breath: the level of noise.
    """

    partials: tuple[float, ...]
    level: float
    attack: float = 0.004
    release: float = 0.12
    decay: float = 0
    vibrato: float = 0
    chorus: float = 0
    breath: float = 0
    ratios: tuple[float, ...] | None = None

    def varied(self, random: np.random.Generator) -> Voice:
        """Another maker's instrument: brighter or darker, louder or softer."""
        tilt = np.arange(1, len(self.partials) + 1) ** random.uniform(-0.35, 0.25)
        partials = self.partials * tilt * random.uniform(0.75, 1.25, len(tilt))
        level, decay = random.uniform(0.75, 1.25, 2) * (self.level, self.decay)
        return replace(self, partials=tuple(partials), level=float(level), decay=float(decay))

    def note(self, pitch: int, seconds: float) -> Array:
        """A MIDI pitch, held for `seconds` and then released."""
        time = _times(seconds + self.release)
        hertz = 440 * 2 ** ((pitch - 69) / 12)
        wobble = self.vibrato / 5.2 * np.minimum(2 * time, 1) * np.sin(5.2 * _TURN * time)
        phase = hertz * (_TURN * time + wobble)
        sound = self.breath * _noise(len(time), pitch)
        ratios = self.ratios or range(1, len(self.partials) + 1)
        for ratio, strength in zip(ratios, self.partials, strict=True):
            if ratio * hertz < 0.45 * SAMPLE_RATE:
                wave = np.sin(ratio * phase)
                if self.chorus:
                    wave += 0.6 * np.sin(ratio * (1 + self.chorus) * phase + ratio)
                sound += float(strength) * wave * np.exp(-self.decay * ratio**0.7 * time)
        envelope = np.minimum(time / self.attack, 1) * np.minimum(time[::-1] / self.release, 1)
        return self.level / float(np.linalg.norm(self.partials)) * envelope * sound


VOICES = {
    "bass": Voice((1, 0.6, 0.25, 0.12, 0.05), level=0.17, attack=0.008, release=0.05, decay=1.4),
    "bells": Voice((1, 0.45, 0.25, 0.1), level=0.07, release=0.7, decay=2, ratios=(1, 3, 4.2, 5.4)),
    "flute": Voice((1, 0.22, 0.1, 0.03), level=0.08, attack=0.06, vibrato=0.005, breath=0.025),
    "guitar": Voice(
        (0.8, 1, 0.7, 0.45, 0.1, 0.3, 0.3, 0.2, 0.1, 0.04, 0.1, 0.08),
        level=0.1, attack=0.002, release=0.3, decay=2.6,
    ),
    "piano": Voice((1, 0.55, 0.3, 0.2, 0.12, 0.07, 0.03), level=0.055, decay=1.3, chorus=0.0008),
    "saxophone": Voice(
        (0.8, 1, 0.75, 0.4, 0.5, 0.32, 0.2, 0.2, 0.12, 0.08, 0.05, 0.03),
        level=0.09, attack=0.03, release=0.07, decay=0.2, vibrato=0.007, breath=0.02,
    ),
    "strings": Voice(
        tuple(1 / harmonic for harmonic in range(1, 13)),
        level=0.03, attack=0.4, release=0.4, vibrato=0.003, chorus=0.004,
    ),
}  # fmt: skip


def drum_kit(random: np.random.Generator) -> dict[int, Array]:
    """A kick, a snare and a hi-hat, tuned and damped at random."""
    tuning, damping, level = map(float, random.uniform(0.8, 1.2, 3))
    time = _times(0.4)
    noise = _noise(len(time) + 2, int(random.integers(1 << 30)))

    def dying(rate: float) -> Array:
        return level * np.exp(-rate * damping * time)

    kick = np.sin(_TURN * tuning * (52 * time + 2.5 * (1 - np.exp(-35 * time))))
    snare = np.sin(_TURN * tuning * 185 * time) + 0.5 * (noise[2:] + noise[1:-1])
    return {
        KICK: 0.3 * kick * dying(16),
        SNARE: 0.09 * snare * dying(26),
        HAT: 0.015 * np.diff(noise, 2) * dying(60),
    }


def _times(seconds: float) -> Array:
    return np.arange(round(seconds * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE


def _noise(length: int, seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal(length, np.float32)
