"""Pretrained photo features beside the plain transformers loop. It needs the `pretrained` extra.

Both sides run on a GPU if there is one, unless `CUDA_VISIBLE_DEVICES` is empty.
"""

import numpy as np
import torch
from harness import Comparison, cpu_seconds, fetched
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from bagwise.datasets import msrc
from bagwise.image.encoder import _has_bfloat16, load_encoder, patch_tokens
from bagwise.image.reading import read_image
from bagwise.image.settings import PRETRAINED_MODEL


def comparisons():
    paths, name = msrc.read(fetched(msrc.SOURCE), msrc.Options()).paths[::40], PRETRAINED_MODEL
    photos = [*map(read_image, paths)]
    torch.set_num_threads(1)
    device = load_encoder(name)[1].device
    prepare = AutoImageProcessor.from_pretrained(name)
    model = AutoModel.from_pretrained(name).float().to(device).eval()

    def plain(rgb, grid):
        size = [side * model.config.patch_size for side in grid[::-1]]
        image = Image.fromarray(rgb).resize(size, Image.Resampling.BICUBIC)
        inputs = prepare(image, do_resize=False, do_center_crop=False, return_tensors="pt")
        with torch.inference_mode():
            states = model(**inputs.to(device)).last_hidden_state
        return states[0, 1:].reshape(*grid, -1).cpu().numpy()

    ours, tokens = cpu_seconds(lambda: [patch_tokens(x, name, bfloat16=True) for x in photos], 2)
    theirs, exact = cpu_seconds(
        lambda: [plain(rgb, t.shape[:2]) for rgb, t in zip(photos, tokens, strict=True)], 2
    )
    gap = max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(tokens, exact, strict=True))
    where = f"a processor {'with' if _has_bfloat16() else 'without'} bfloat16"
    if device.type == "cuda":
        where = torch.cuda.get_device_name()
    task = f"DINOv2 small's patch tokens of {len(photos)} MSRC photos, on {where}"
    beside = "a float32 loop at the same size"
    yield Comparison(task, beside, ours, theirs, f"tokens within {gap:.1%}", target=2)
