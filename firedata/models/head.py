"""The small network that turns a backbone's features into boxes, and its loss.

For each class and each cell of the grid it gives the chance that the cell lies in a box, a box, and
how good that box is. All coordinates are shares of the view.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, gelu, interpolate
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from firedata.imaging.pixels import Array
from firedata.models.backbone import COLUMNS, ROWS

_WIDTH = 64
_X, _Y = np.meshgrid((np.arange(COLUMNS) + 0.5) / COLUMNS, (np.arange(ROWS) + 0.5) / ROWS)
_CENTRES = np.stack([_X, _Y], 2).astype(np.float32)
_CELL = np.array([1 / COLUMNS, 1 / ROWS], np.float32)


class Output(NamedTuple):
    """Each is (images, ROWS, COLUMNS, classes), and `boxes` has x0, y0, x1, y1 after that."""

    inside: Tensor  # Logits.
    quality: Tensor  # Logits.
    boxes: Tensor


class Head(nn.Module):
    def __init__(self, channels: int, classes: int, generator: torch.Generator) -> None:
        super().__init__()
        self.narrow = nn.Linear(channels, _WIDTH)
        self.context = nn.ModuleList(
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=reach, dilation=reach) for reach in (1, 1, 2)
        )
        self.last = nn.Linear(_WIDTH, classes * 6)
        with torch.no_grad():  # From its own generator, since heads train side by side.
            for layer in (self.narrow, *self.context, self.last):
                spread = (0.1 if layer is self.last else 0.7) / math.sqrt(layer.weight[0].numel())
                layer.weight.normal_(0, spread, generator=generator)
                layer.bias.zero_()
            self.last.bias.view(classes, 6)[:] = torch.tensor([-2, -4, -2, -2, -2, -2])

    def forward(self, features: Tensor) -> Output:
        """From (images, ROWS, COLUMNS, channels) features, in standard deviations."""
        hidden = self.narrow(features).permute(0, 3, 1, 2)
        near, *wide = self.context
        coarse = avg_pool2d(hidden, 2)  # What lies far off is seen at half the resolution.
        for layer in wide:
            coarse = coarse + layer(gelu(coarse))
        hidden = hidden + interpolate(coarse, scale_factor=2, mode="bilinear")
        hidden = hidden + near(gelu(hidden))
        with torch.autocast(features.device.type, enabled=False):
            found = self.last(gelu(hidden).permute(0, 2, 3, 1).float()).unflatten(3, (-1, 6))
        reach, centres = found[..., 2:].clamp(max=0.5).exp(), found.new_tensor(_CENTRES)[:, :, None]
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        return Output(found[..., 0], found[..., 1], boxes)


def targets_for(boxes: Array, classes: int) -> Array:
    """(ROWS, COLUMNS, classes, 7) from (boxes, 5) rows of class id and corners.

    Each cell has the share of it that lies in a box; how central it is to its box, from 0 to 1;
    its weight in finding that box, which sums to 1 over the box; and the box's corners.
    """
    targets = np.zeros((ROWS, COLUMNS, classes, 7), np.float32)
    sizes = boxes[:, 3:] - boxes[:, 1:3]
    for row in np.argsort(-sizes.prod(axis=1)):  # A smaller box takes the cells that both want.
        own, low, high = targets[:, :, int(boxes[row, 0])], boxes[row, 1:3], boxes[row, 3:]
        shared = np.minimum(high, _CENTRES + _CELL / 2) - np.maximum(low, _CENTRES - _CELL / 2)
        covered = (shared / np.minimum(_CELL, sizes[row] + 1e-6)).clip(0, 1).prod(axis=2)
        own[..., 0] = np.maximum(own[..., 0], covered)
        offsets = (_CENTRES - (low + high) / 2) / np.maximum(sizes[row] * 0.2, _CELL * 0.45)
        central = np.exp(-(offsets**2).sum(axis=2) / 2)
        central /= central.max()
        near = central > 0.25
        own[near, 1], own[near, 2] = central[near], central[near] / central[near].sum()
        own[near, 3:] = boxes[row, 1:]
    return targets


def loss_of(output: Output, targets: Tensor, checked: Tensor) -> Tensor:
    """`checked` is (images, classes), and 0 where a class must stay out of the loss."""
    inside, central, weight, true = (
        targets[..., 0],
        targets[..., 1],
        targets[..., 2],
        targets[..., 3:],
    )
    counts, near = checked[:, None, None], weight > 0
    found, true = output.boxes[near], true[near]
    lows, highs = (torch.stack([found[:, part], true[:, part]]) for part in (np.s_[:2], np.s_[2:]))
    shared = (highs.amin(0) - lows.amax(0)).clamp(min=0).prod(1)
    union = (highs - lows).prod(2).sum(0) - shared + 1e-9
    hull = (highs.amax(0) - lows.amin(0)).prod(1) + 1e-9
    overlap, weight = shared / union, (weight * counts)[near]
    placing = ((2 - overlap - union / hull) * weight).sum() / (weight.sum() + 1)
    wanted = torch.zeros_like(central)
    wanted[near] = central[near].sqrt() * overlap.detach()
    focus = (output.quality.sigmoid() - wanted).square()
    ranking = cross_entropy(output.quality, wanted, reduction="none") * focus * counts
    covering = cross_entropy(output.inside, inside, reduction="none") * counts
    return 1.5 * placing + ranking.sum() / ((wanted * counts).sum() + 1) + 3 * covering.mean()
