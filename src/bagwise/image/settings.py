"""How photos are cut into regions, and how regions are described."""

from typing import Annotated, Literal, Self

from pydantic import Field

from bagwise.settings import Count, NonNegative, Positive, Seed, Settings

Features = Literal["paper", "extended", "pretrained"]

WORKING_PIXELS = 320 * 240
PRETRAINED_MODEL = "facebook/dinov2-small"


class SegmentSettings(Settings):
    """Normalized cuts over superpixels.

    Attributes:
        regions: the most that a photo is cut into.
        compactness: the colour difference that weighs as much as a superpixel's width.
        least_contrast: neighbours that differ by less, in Lab units, are one region.
    """

    regions: Annotated[int, Field(ge=1, le=255)] = 12
    superpixels: Annotated[int, Field(ge=1, le=2000)] = 300
    compactness: Positive = 20
    least_contrast: NonNegative = 1.5


class VocabularySettings(Settings):
    """k-means for `size` textons, on `samples` filter responses from the bundled photographs."""

    size: Annotated[int, Field(ge=1, le=4096)] = 400
    samples: Annotated[int, Field(ge=4096)] = 60_000
    seed: Seed = 0


class DescribeSettings(Settings):
    """Which features describe a region.

    Attributes:
        features: the paper's texton and colour histograms; colour with gradients, local
            patterns, place and shape; or the patch tokens of a pretrained model.
        stride: texture is measured at every `stride`th pixel each way.
        model: for pretrained features, a Hugging Face name or a folder.
    """

    features: Features = "extended"
    stride: Count = 2
    model: str = PRETRAINED_MODEL


class ImageSettings(Settings):
    """All that decides the features of an image file."""

    segment: SegmentSettings = SegmentSettings()
    describe: DescribeSettings = DescribeSettings()

    @classmethod
    def preset(cls, features: Features, model: str | None = None) -> Self:
        """These features, on the regions that suit them."""
        return cls(
            segment=SegmentSettings(regions=24 if features == "pretrained" else 12),
            describe=DescribeSettings(features=features, model=model or PRETRAINED_MODEL),
        )
