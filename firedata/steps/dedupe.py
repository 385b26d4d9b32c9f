"""Drop copies, and thin frames that are nearly identical."""

from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.steps.declaration import Option, step


@step("Drop copies, or thin near-identical frames.", panel="Read and clean", forecast="run")
def dedupe(
    data: Dataset,
    *,
    thin: Annotated[
        float | None, Option("Also drop frames at least this like a kept one, as in 0.95.", 0.5, 1)
    ] = None,
) -> Dataset:
    """Keep the largest of each group of copies, with any object that only another copy labels.

    A copy in test is kept before a larger one elsewhere. `thin`, a likeness such as 0.95,
    also drops each frame that is at least that like a kept frame of its scene and split, and has
    the same labels.
    """
    from firedata.steps.cleaning.copies import without_copies

    return without_copies(data, thin)
