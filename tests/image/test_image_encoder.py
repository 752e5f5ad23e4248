import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from bagwise import BagwiseError
from bagwise.image import ImageSettings, describe_image
from bagwise.image.describe import prepare
from bagwise.image.encoder import _has_bfloat16, load_encoder, patch_tokens, pool_tokens

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
PREPROCESSORS = {
    "dinov3_vit": "DINOv3ViTImageProcessorFast",
    "clip": "CLIPImageProcessor",
    "siglip": "SiglipImageProcessor",
}


def random_model(folder, kind, **config):
    pytest.importorskip("torch").manual_seed(0)
    transformers = pytest.importorskip("transformers")
    if kind in ("clip", "siglip"):
        config = {"vision_config": config, "text_config": config | {"vocab_size": 8}}
    config = transformers.AutoConfig.for_model(kind, **config)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    preprocessor = {"image_processor_type": PREPROCESSORS.get(kind, "BitImageProcessor")}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    return str(folder)


@pytest.mark.parametrize("kind", ["dinov2", "dinov2_with_registers", "vit", *PREPROCESSORS])
def test_a_model_in_a_folder_describes_regions(photo, tmp_path, kind):
    settings = ImageSettings.preset("pretrained", random_model(tmp_path, kind, **TINY))
    for pixels in (photo, photo[:1, :1], photo[:1], photo[:3, :3]):
        Image.fromarray(pixels).save(tmp_path / "a.png")
        described = describe_image(tmp_path / "a.png", settings)
        assert described.features.shape == (described.regions.max() + 1, 16)
        assert np.isfinite(described.features).all()


@pytest.mark.parametrize("kind", ["dinov2_with_registers", *PREPROCESSORS])
def test_tokens_lie_where_their_patches_do(photo, tmp_path, kind):
    model = random_model(tmp_path, kind, **TINY)
    marked = photo.copy()
    marked[-8:, :8] = (0, 255, 0)
    change = np.linalg.norm(patch_tokens(marked, model) - patch_tokens(photo, model), axis=2)
    assert np.unravel_index(change.argmax(), change.shape) == (len(change) - 1, 0)


@pytest.mark.parametrize(
    ("kind", "has_it"), [("dinov2", False), ("dinov2", True), ("siglip", True)]
)
def test_bfloat16_is_used_only_where_the_processor_has_it(
    photo, tmp_path, monkeypatch, kind, has_it
):
    model = random_model(tmp_path, kind, **TINY)
    if has_it and not (_has_bfloat16() and load_encoder(model)[1].device.type == "cpu"):
        pytest.skip("the model is not on a processor that has bfloat16")
    monkeypatch.setattr("bagwise.image.encoder._has_bfloat16", lambda: has_it)
    exact, quick = patch_tokens(photo, model), patch_tokens(photo, model, bfloat16=True)
    assert quick.dtype == np.float32
    assert np.array_equal(quick, exact) != has_it
    assert np.linalg.norm(quick - exact) < 0.03 * np.linalg.norm(exact)


def test_the_command_ends_without_its_libraries_complaints(photo, tmp_path):
    model = random_model(tmp_path / "model", "dinov2", **TINY)
    for number, tag in enumerate("aabb"):
        (tmp_path / "photos" / tag).mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo[10 * number :]).save(tmp_path / "photos" / tag / f"{number}.png")
    job = "refine", "photos", "--tags-from", "folders", "--encoder", model, "-o", "out"
    command = [sys.executable, "-m", "bagwise", *job, "--cache", "cache"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stderr == ""


def test_a_region_takes_the_tokens_that_it_covers():
    tokens, regions = np.eye(4).reshape(2, 2, 4), np.zeros((8, 8), np.uint8)
    regions[4:, 4:] = 1
    assert pool_tokens(tokens, regions).round(2).tolist() == [[0.33, 0.33, 0.33, 0], [0, 0, 0, 1]]


def test_a_model_without_patch_tokens_is_refused(tmp_path):
    model = random_model(tmp_path, "resnet", hidden_sizes=[8], depths=[1])
    with pytest.raises(BagwiseError, match="token for each patch"):
        prepare(ImageSettings.preset("pretrained", model))


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BagwiseError, match=r"pip install .*\[pretrained\]"):
        prepare(ImageSettings.preset("pretrained", "never/loaded"))


def test_describing_imports_neither_torch_nor_scikit_learn():
    code = "import sys, bagwise.image.describe; assert not {'torch', 'sklearn'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
