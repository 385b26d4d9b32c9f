"""Apply a reviewer's list of rejects."""

from pathlib import Path
from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.steps.declaration import Option, step


@step("Leave out rejected images and boxes.", panel="Read and clean", forecast="run")
def exclude(
    data: Dataset,
    *,
    file: Annotated[Path | None, Option("The list of rejects that `view` writes.")] = None,
) -> Dataset:
    """Leave out the images and boxes listed in `file`, and all that was generated from them."""
    from firedata.steps.cleaning.rejects import without_rejects

    return data if file is None else without_rejects(data, file)
