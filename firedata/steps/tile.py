"""Cut large frames into overlapping tiles, so that small flames keep their pixels."""

from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.steps.declaration import Option, Options, Seed, Size, step


def _forecast(data: Dataset, options: Options) -> Dataset:
    from firedata.steps.augmenting.tiling import plan_tiles

    plans, _ = plan_tiles(data, **options)
    return data.with_samples(s for s in data.samples for _ in plans.get(s.name, [s]))


@step("Cut large images into overlapping tiles.", forecast=_forecast, changes_boxes=True)
def tile(
    data: Dataset,
    size: Size = 640,
    *,
    overlap: Annotated[
        float, Option("The share that neighbouring tiles have in common.", 0, 0.75)
    ] = 0.2,
    empty: Annotated[
        float, Option("The share of tiles with no object; 1 keeps them all.", 0, 1)
    ] = 0.1,
    seed: Seed = 0,
) -> Dataset:
    """Replace each image larger than `size` with tiles, which stay in its split and scene.

    Every object that fits a tile is whole in at least one, and a longer one has a box in each
    tile that shows enough of it. `empty` is the share of the tiles of train and val
    that hold no object; 1 keeps them all, as test does.
    """
    from firedata.steps.augmenting.tiling import cut_tiles, plan_tiles

    return cut_tiles(data, *plan_tiles(data, size, overlap, empty, seed))
