"""Add a model's boxes where nobody has looked."""

from pathlib import Path
from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.models.lessons import DEFAULT_BACKBONE
from firedata.steps.declaration import Option, Seed, step


@step(
    "Add a model's boxes for the classes that train images were never checked for.",
    panel=None,
    changes_boxes=True,
)
def suggest(
    data: Dataset,
    predictions: Annotated[
        Path | None, Option("Your detector's predictions, in place of the quick detector's.")
    ] = None,
    *,
    backbone: Annotated[
        str, Option("A DINOv2 model: a folder, or a name at Hugging Face.")
    ] = DEFAULT_BACKBONE,
    seed: Seed = 0,
) -> Dataset:
    """Label each train image for the classes that it was never checked for, as model-made.

    The model learns from the checked train images alone, and they set each class's threshold.
    Images that it is unsure of are left out. Val and test stay as they are, so split first.
    """
    from firedata.steps.suggesting.filling import filled

    return filled(data, predictions, backbone, seed)
