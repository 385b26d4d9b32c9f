"""Letterbox every image."""

from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption
from firedata.steps.declaration import Option, Options, Size, step


def _check(options: Options) -> None:
    size, stride = options["size"], options["stride"]
    if stride > size or (options["rect"] and size % stride):
        raise BadOption(f"--size {size} is not a multiple of --stride {stride}.")


@step("Letterbox every image.", check=_check)
def resize(
    data: Dataset,
    size: Size = 640,
    *,
    rect: Annotated[bool, Option("Pad only to the next multiple of --stride.")] = False,
    stride: Annotated[int, Option("The network's largest stride.", 1, 8192)] = 32,
) -> Dataset:
    """Scale each image's long side to `size`, and pad it with grey to a square.

    With `rect`, pad the short side only as far as the next multiple of `stride`.
    """
    from firedata.steps.augmenting.letterbox import letterbox_all

    return letterbox_all(data, size, stride if rect else size)
