from .describe import DescribedAudio
from .describe import clip_features
from .describe import describe_audio
from .settings import AudioSettings

__all__ = ['AudioSettings', 'DescribedAudio', 'clip_features', 'describe_audio']
