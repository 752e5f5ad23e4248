import pytest

from bagwise.image.photographs import bundled
from bagwise.image.reading import read_image


@pytest.fixture(scope="session")
def photo():
    """A cup of coffee, 120 by 180 pixels."""
    return read_image(bundled("skimage/coffee.png"), 120 * 180)
