from .describe import DescribedImage, describe_image
from .reading import read_image
from .segmentation import segment
from .settings import ImageSettings, SegmentSettings

__all__ = [
    "DescribedImage",
    "ImageSettings",
    "SegmentSettings",
    "describe_image",
    "read_image",
    "segment",
]
