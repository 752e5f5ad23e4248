"""Small audio files for tests."""

import numpy as np
import soundfile


def melody(seconds, rate=22_050, seed=0):
    """Plucked notes under 3.5 kHz, which are the same music at any sample rate."""
    time = np.arange(round(seconds * rate)) / rate
    pitches = np.random.default_rng(seed).integers(0, 24, int(seconds * 4) + 1)
    hertz, since = 200 * 2 ** (pitches[(time * 4).astype(int)] / 12), time % 0.25
    partials = sum(np.sin(2 * np.pi * k * hertz * since) / k for k in (1, 2, 3, 4))
    return 0.3 * partials * np.sin(4 * np.pi * since) ** 2 * np.exp(-8 * since)


def written(path, samples, rate=22_050, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path
