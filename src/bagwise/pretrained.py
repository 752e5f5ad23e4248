"""Loading a Hugging Face model for the optional pretrained features."""

from functools import cache
from threading import Lock
from typing import Any, Literal

from bagwise.errors import BagwiseError

Preprocessor = Literal["AutoFeatureExtractor", "AutoImageProcessor"]

_LOADING = Lock()


def load_pretrained(name: str, preprocessor: Preprocessor) -> tuple[Any, Any]:
    """The preprocessor and model of a hub name or a folder, on the GPU if there is one.

    Each is loaded once a process. A model file may name the model, so only safetensors weights
    are read and none of the model's own code is run.
    """
    with _LOADING:
        return _load(name, preprocessor)


@cache
def _load(name: str, preprocessor: Preprocessor) -> tuple[Any, Any]:
    try:
        import torch
        import transformers
    except ImportError:
        raise BagwiseError(
            "Pretrained features need PyTorch and transformers. In bagwise's folder, run: "
            'pip install ".[pretrained]"'
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        prepare = getattr(transformers, preprocessor).from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True
        )
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise BagwiseError(
            f"Could not load the model {name!r}: {cause} Give a Hugging Face name, or a folder "
            "that holds a model with safetensors weights."
        ) from None
    return prepare, model.float().to("cuda" if torch.cuda.is_available() else "cpu").eval()
