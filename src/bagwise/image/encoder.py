"""Regions as a pretrained vision transformer sees them."""

import math
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any

import numpy as np
from PIL import Image

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.image.regions import histograms
from bagwise.image.settings import PRETRAINED_MODEL
from bagwise.pretrained import load_pretrained

# Their tokens end with one for each patch, row by row. Other kinds pool, drop or shuffle patches.
_ANY_SIZE = ("dinov2", "dinov2_with_registers", "dinov3_vit")
_WITH_TEXT = ("clip_vision_model", "siglip_vision_model")
_KINDS = (*_ANY_SIZE, *_WITH_TEXT, "vit")
_PATCHES = 350  # about the working size, for patches of 14 pixels


def load_encoder(name: str) -> tuple[Any, Any]:
    """The model's preprocessor, and the model."""
    prepare, model = load_pretrained(name, "AutoImageProcessor")
    if model.config.model_type not in _KINDS:
        raise BagwiseError(
            f"{name!r} is a {model.config.model_type} model. Regions need one with a token for "
            f"each patch: DINOv2, DINOv3, ViT, CLIP or SigLIP. Try {PRETRAINED_MODEL}."
        )
    return prepare, model


def patch_tokens(rgb: Array, name: str, *, bfloat16: bool = False) -> Array:
    """(rows, columns, width of the model) for the whole photo, uncropped and in proportion.

    Args:
        rgb: (height, width, 3) uint8.
        name: A Hugging Face name or a folder.
        bfloat16: Whether to multiply in bfloat16, if the model runs on a processor that has it.
            That is faster, and moves the tokens by a few percent.
    """
    prepare, model = load_encoder(name)
    import torch

    kind, side, count = model.config.model_type, model.config.patch_size, _PATCHES
    if kind in _WITH_TEXT:  # trained at one size, which may be as few as 49 patches
        count = min(count, 2 * (model.config.image_size // side) ** 2)
    rows = min(count, max(1, round(math.sqrt(count * rgb.shape[0] / rgb.shape[1]))))
    columns = round(count / rows)
    image = Image.fromarray(rgb).resize((columns * side, rows * side), Image.Resampling.BICUBIC)
    inputs = prepare(image, do_resize=False, do_center_crop=False, return_tensors="pt")
    any_size = {} if kind in _ANY_SIZE else {"interpolate_pos_encoding": True}
    is_reduced = bfloat16 and model.device.type == "cpu" and _has_bfloat16()
    model = _in_bfloat16(model) if is_reduced else model
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=is_reduced):
        outputs = model(inputs.pixel_values.to(model.device), **any_size)
    patches = outputs.last_hidden_state[0, -rows * columns :]  # after class and register tokens
    return patches.reshape(rows, columns, -1).float().cpu().numpy()


def _has_bfloat16() -> bool:
    """PyTorch emulates it on other processors, which is slower than float32."""
    import torch

    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@lru_cache(maxsize=1)
def _in_bfloat16(model: Any) -> Any:
    """A copy whose linear layers' weights are converted, and laid out for oneDNN, only once."""
    import torch

    def linear(weight: Any, bias: Any, inputs: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs.bfloat16(), weight, bias, "none", [], "")

    model = deepcopy(model).requires_grad_(False)
    model.set_attn_implementation("eager")  # the fused kernel gains nothing from bfloat16
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            layer.bfloat16()
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _PATCHES)
            layer.forward = partial(linear, weight, layer.bias)
    return model


def pool_tokens(tokens: Array, regions: Array) -> Array:
    """Each region's mean token, weighting patches by how much of it they cover."""
    (height, width), (rows, columns) = regions.shape, tokens.shape[:2]
    patch_of = np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    )
    cover = histograms(regions, patch_of.astype(np.int32), rows * columns)
    return cover / cover.sum(axis=1, keepdims=True) @ tokens.reshape(rows * columns, -1)
