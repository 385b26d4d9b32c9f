"""The features that a pretrained vision transformer gives each part of an image."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch

from firedata.core.errors import FiredataError
from firedata.core.samples import ImageFile
from firedata.imaging import pixels
from firedata.imaging.digests import digests_of
from firedata.imaging.pixels import Array
from firedata.models import views
from firedata.models.devices import device, one_thread_each, precision
from firedata.runtime.cache import key_of, recall, remember, stamp_of
from firedata.runtime.parallel import parallel_stream
from firedata.runtime.settings import report_progress, scratch_folder

ROWS, COLUMNS = 16, 22
UNIT = 24  # A feature of one standard deviation is stored as this integer.

_LAYERS = [-4, -1]  # Their features are summed. The last tells what, and the other where.
_FILES = ["config.json", "*.safetensors"]
_MEAN, _SPREAD = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)


class Features:
    """(ROWS, COLUMNS, channels) int8 features of images and their views. They are held on disk."""

    def __init__(self, backbone: str) -> None:
        """`backbone` is a folder, or the name of a model at Hugging Face."""
        self._folder = folder_of(backbone)
        files = [file for pattern in _FILES for file in self._folder.glob(pattern)]
        code = stamp_of(Path(file) for file in (__file__, views.__file__, pixels.__file__))
        self._stamp = stamp_of(files), code, torch.__version__, device().type, precision()
        self._file = tempfile.TemporaryFile(dir=scratch_folder())  # noqa: SIM115
        self._lock = Lock()
        self._places: dict[bytes, tuple[int, int]] = {}

    def add(self, images: Sequence[ImageFile], count: int = 1) -> list[str]:
        """Make the first `count` views of each image available. Returns the images' digests."""
        digests = digests_of(images)
        jobs = {
            key: (image, views.view_of(digest, number))
            for image, digest in zip(images, digests, strict=True)
            for number in range(count)
            if (key := key_of(self._stamp, digest, number)) not in self._places
        }
        keys = list(jobs)
        for position, content in recall(keys):
            self._keep(keys[position], content)
            del jobs[keys[position]]
        if not jobs:
            return digests
        progress = partial(report_progress, "Running the backbone", total=len(jobs))
        run = _network(self._folder)
        with (
            one_thread_each(),
            parallel_stream(
                run, list(jobs.values()), progress, bound="pixels", portable=False
            ) as made,
        ):
            for key, content in zip(jobs, made, strict=True):
                self._keep(key, content)
                remember({key: content})
        return digests

    def of(self, digest: str, view: int = 0) -> Array:
        start, length = self._places[key_of(self._stamp, digest, view)]
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(length), np.int8).reshape(ROWS, COLUMNS, -1)

    def close(self) -> None:
        self._file.close()

    def _keep(self, key: bytes, content: bytes) -> None:
        self._places[key] = self._file.seek(0, 2), self._file.write(content)


def folder_of(backbone: str) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if Path(backbone).is_dir():
        return Path(backbone)
    # Its HTTP client overflows on the huge timeouts that people set to mean none.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    try:
        disable_progress_bars()
        return Path(snapshot_download(backbone, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FiredataError(
            f"The backbone {backbone} is no folder, and could not be downloaded ({cause}). Pass "
            "--backbone a folder with its config.json and model.safetensors."
        ) from None


def _network(folder: Path) -> Callable[[tuple[ImageFile, views.View]], bytes]:
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        model: Any = transformers.AutoModel.from_pretrained(
            folder,
            dtype=precision(),
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="eager" if precision() == torch.bfloat16 else "sdpa",  # The faster.
        )
    except (OSError, ValueError) as error:
        raise FiredataError(f"{folder} holds no model that can be loaded: {error}") from None
    if not model.config.model_type.startswith("dinov2"):
        raise FiredataError(f"{folder} holds a {model.config.model_type}. Give a DINOv2.")
    model, patch = model.to(device()).eval(), model.config.patch_size

    @torch.inference_mode()
    def run(job: tuple[ImageFile, views.View]) -> bytes:
        # One image at a time: its features must not depend on those beside it.
        shown = (views.render(*job, COLUMNS * patch, ROWS * patch) - _MEAN) / _SPREAD
        batch = torch.from_numpy(shown).permute(2, 0, 1)[None].to(device(), precision())
        layers = model(batch, output_hidden_states=True).hidden_states
        found = model.layernorm(torch.cat([layers[number] for number in _LAYERS]))
        scaled = partial(torch.nn.functional.layer_norm, normalized_shape=found.shape[2:])
        found = scaled(scaled(found[:, -ROWS * COLUMNS :].float()).sum(0)) * UNIT
        content: bytes = found.round().clamp(-127, 127).to(torch.int8).cpu().numpy().tobytes()
        return content

    return run
