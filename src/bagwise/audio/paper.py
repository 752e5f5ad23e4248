"""The spectral and temporal features of section 3 of Mandel and Ellis (2008)."""

import numpy as np

from bagwise.audio.settings import PaperSettings
from bagwise.audio.spectra import Spectrogram, dct_matrix, mel_edges, taper
from bagwise.bags import Array

_FLOOR = 1e-5  # about the level of 16-bit rounding noise in a mel band
_LEAST_VARIANCE = 1e-6
_PAPER_CLIP_SECONDS = 10


class PaperFeatures:
    """Describes a clip by its MFCCs' mean and covariance, then four bands' envelope cepstra."""

    def __init__(self, settings: PaperSettings, clip_seconds: float) -> None:
        self.settings, self.sample_rate = settings, settings.sample_rate
        self.mel = Spectrogram(
            taper(round(settings.window_seconds * self.sample_rate), settings.window),
            round(settings.frame_seconds * self.sample_rate),
            mel_edges(settings.mel_bands, settings.low_hz, settings.high_hz),
            self.sample_rate,
        )
        self._pairs = np.triu_indices(settings.mfccs)
        # One length for every clip, so that a short one has the same modulation frequencies.
        self._span = int(np.ceil(max(clip_seconds, _PAPER_CLIP_SECONDS) * self.mel.frame_rate))

    def __call__(self, samples: Array) -> Array:
        mel = self.mel(samples)
        return np.concatenate([self.spectral(mel), self.temporal(mel)])

    def spectral(self, mel: Array) -> Array:
        """The means, then the covariance's upper triangle row by row, with variances as logs."""
        mfccs = dct_matrix(self.settings.mfccs, len(mel)) @ np.log(np.maximum(mel, _FLOOR))
        mean = mfccs.mean(axis=1)
        mfccs -= mean[:, None]
        covariance = mfccs @ mfccs.T / (mel.shape[1] - 1)
        np.fill_diagonal(covariance, np.log(covariance.diagonal() + _LEAST_VARIANCE))
        return np.concatenate([mean, covariance[self._pairs]])

    def temporal(self, mel: Array) -> Array:
        """Each band's envelope cepstrum, from low to high."""
        settings = self.settings
        envelopes = np.array([band.sum(axis=0) for band in np.split(mel, settings.band_edges)])
        window = taper(min(mel.shape[1], self._span), settings.window)
        spectra = np.fft.rfft(envelopes[:, : len(window)] * (window / window.sum()), self._span)
        kept = int(settings.modulation_hz * self._span / self.mel.frame_rate) + 1
        magnitudes = np.abs(spectra[:, :kept])
        if settings.log_envelope:
            magnitudes = np.log(np.maximum(magnitudes, _FLOOR / 10))
        return (magnitudes @ dct_matrix(settings.envelope_coefficients, kept).T).ravel()


def feature_weights(settings: PaperSettings) -> Array:
    """What the paper multiplies each standardised feature by, to balance the two kinds."""
    counts = [settings.mfccs * (settings.mfccs + 3) // 2, 4 * settings.envelope_coefficients]
    return np.repeat([1, 1 / np.sqrt(2)], counts)
