"""Ways of summarising a (n_bands, n_frames) spectrogram that the rich features share."""

import numpy as np

from bagwise.bags import Array

# 50 dB below the clip's mean band. What lies under it depends on the codec and the bit depth.
FLOOR = 3e-3
TINY = 1e-6


def levelled(bands: Array) -> Array:
    """Relative to the clip's mean, so that a change of gain changes nothing."""
    return bands / (bands.mean() + TINY**2)


def logs(levels: Array) -> Array:
    return np.log(levels + FLOOR)


def grouped(bands: Array, n_groups: int) -> Array:
    """The means of equal runs of neighbouring bands."""
    return bands.reshape(n_groups, -1, bands.shape[-1]).mean(axis=1)


def percentiles(series: Array, *percents: int) -> Array:
    """The nearest frame's value for each percentile; a sort is quicker here than NumPy's own."""
    ranks = np.rint(np.array(percents) / 100 * (series.shape[-1] - 1)).astype(int)
    return np.sort(series, axis=-1)[..., ranks]


def change(series: Array, frames: int) -> Array:
    """The difference over a number of frames, or over all where there are fewer."""
    frames = min(frames, series.shape[-1] - 1)
    return series[..., frames:] - series[..., :-frames]
