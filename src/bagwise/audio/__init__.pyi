from .describe import DescribedAudio, clip_features, describe_audio
from .settings import AudioSettings

__all__ = ["AudioSettings", "DescribedAudio", "clip_features", "describe_audio"]
