import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps
from vast import write_vast_png

from bagwise import BagwiseError
from bagwise.image.reading import as_rgb, image_shape, image_suffixes, read_image
from bagwise.image.settings import WORKING_PIXELS


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def saved(image, path, **options):
    image.save(path, **options)
    return path


@pytest.mark.parametrize(
    ("mode", "suffix", "tolerance"),
    [
        ("RGB", "bmp", 0),
        ("RGB", "webp", 5),
        ("RGBA", "png", 0),
        ("CMYK", "tiff", 0),
        ("CMYK", "jpg", 5),
    ],
)
def test_colour_modes_read_alike(photo, tmp_path, mode, suffix, tolerance):
    path = saved(Image.fromarray(photo).convert(mode), tmp_path / f"a.{suffix}")
    assert gap(read_image(path), photo) <= tolerance


def test_a_palette_is_looked_up_before_it_is_reduced(photo, tmp_path):
    palette = saved(Image.fromarray(photo).quantize(), tmp_path / "a.gif")
    assert gap(read_image(palette, 2000), as_rgb(photo, 2000)) < 2


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("8.png", lambda grey: grey),
        ("16.png", lambda grey: grey.astype(np.uint16) * 257),
        ("16.pgm", lambda grey: grey.astype(np.uint16) * 257),
        ("16.tiff", lambda grey: (grey.astype(np.uint16) * 257).astype(">u2")),
        ("float.tiff", lambda grey: grey.astype(np.float32) / 255),
    ],
)
def test_greys_of_any_depth_read_alike(photo, tmp_path, name, encode):
    path = saved(Image.fromarray(encode(photo[..., 1])), tmp_path / name)
    assert gap(read_image(path), photo[..., [1, 1, 1]]) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_parts_lie_on_white(tmp_path, mode):
    pixels = np.zeros((4, 8, 4), np.uint8)
    pixels[:, 4:, 3] = 255
    rgb = read_image(saved(Image.fromarray(pixels).convert(mode), tmp_path / "a.png"))
    assert (rgb[:, :4] == 255).all() and (rgb[:, 4:] == 0).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(photo, tmp_path, suffix, orientation):
    image = Image.fromarray(photo)
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(image, tmp_path / f"a.{suffix}", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(image))
    assert gap(read_image(path), upright) < 6
    assert image_shape(path) == upright.shape[:2]


def test_broken_exif_is_passed_over(photo, tmp_path):
    path = saved(Image.fromarray(photo), tmp_path / "a.png", exif=b"Exif\0\0not a directory")
    assert gap(read_image(path), photo) == 0
    assert image_shape(path) == photo.shape[:2]


def test_a_colour_profile_is_applied_and_a_broken_one_is_not(photo, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = (
        srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    )
    swapped = saved(Image.fromarray(photo), tmp_path / "a.png", icc_profile=red_for_blue)
    broken = saved(Image.fromarray(photo), tmp_path / "b.png", icc_profile=b"not a profile")
    assert gap(read_image(swapped), photo[..., ::-1]) < 1
    assert gap(read_image(broken), photo) == 0


def test_fifty_megapixels_are_reduced_first(photo, tmp_path):
    large = Image.fromarray(photo).convert("L").resize((8700, 5800), Image.Resampling.NEAREST)
    path = saved(large, tmp_path / "a.jpg")
    rgb = read_image(path)
    assert 0.98 * WORKING_PIXELS < rgb[..., 0].size <= WORKING_PIXELS
    assert rgb.shape[1] / rgb.shape[0] == pytest.approx(1.5, abs=0.01)
    assert image_shape(path) == (5800, 8700)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_file_past_the_pixel_limit_is_refused_by_its_header(tmp_path, side):
    write_vast_png(tmp_path / "a.png", side)
    with pytest.raises(BagwiseError, match="more than 250,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("name", "spoil", "reason"),
    [
        ("empty.jpg", lambda data: b"", "empty"),
        ("text.jpg", lambda data: b"hello", "not an image"),
        ("script.jpg", lambda data: b"%!PS-Adobe-3.0 EPSF-3.0\n", "not an image"),
        ("half.jpg", lambda data: data[: len(data) // 2], "damaged.*truncated"),
        ("phone.HEIC", lambda data: b"\0\0\0\x18ftypheic", "Export it as JPEG"),
    ],
)
def test_an_unreadable_file_gets_its_true_reason(photo, tmp_path, name, spoil, reason):
    whole = saved(Image.fromarray(photo), tmp_path / "whole.jpg").read_bytes()
    (tmp_path / name).write_bytes(spoil(whole))
    with pytest.raises(BagwiseError, match=f"{name}: .*{reason}"):
        read_image(tmp_path / name)


def test_a_missing_file_is_called_that(tmp_path):
    with pytest.raises(BagwiseError, match="No such file"):
        read_image(tmp_path / "a.jpg")


def test_content_and_not_the_suffix_picks_the_decoder(photo, tmp_path):
    assert (
        gap(read_image(saved(Image.fromarray(photo), tmp_path / "a.jpg", format="PNG")), photo) == 0
    )


def test_documents_do_not_count_as_images():
    assert {".jpg", ".png", ".heic"} <= image_suffixes()
    assert not {".pdf", ".eps", ".h5", ".mpg"} & image_suffixes()


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (np.zeros(5), "shape"),
        (np.zeros((0, 4, 3)), "shape"),
        (np.zeros((3, 8, 8)), "shape"),
        (np.full((4, 4, 3), 200.0), "from 0 to 1"),
        (np.full((4, 4, 3), -1), "from 0 to 255"),
        (np.full((4, 4, 3), np.nan), "nan"),
    ],
)
def test_an_array_that_is_no_image_is_refused(pixels, reason):
    with pytest.raises(BagwiseError, match=reason):
        as_rgb(pixels)
