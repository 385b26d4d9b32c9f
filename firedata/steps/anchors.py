"""Fit anchors that the dataset then carries."""

from typing import Annotated

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.steps.declaration import Option, Seed, Size, step


@step("Fit anchors to the train boxes.", name="anchors", panel=None)
def with_anchors(
    data: Dataset,
    k: Annotated[int, Option("The number of anchors.", 1, 48)] = 9,
    *,
    size: Size = 640,
    seed: Seed = 0,
) -> Dataset:
    """The dataset with `k` anchors fitted to its train boxes; writing it adds the anchor files."""
    from firedata.steps.anchoring.anchors import fit_anchors

    return replace(data, anchors=fit_anchors(data, k, size, seed))
