"""The layers and box losses that YOLOv5 lacks."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class CBAM(nn.Module):
    """Weigh the channels, and then the places."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        hidden = max(channels // reduction, 4)
        self.channel = nn.Sequential(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.channel(x.mean((2, 3))) + self.channel(x.amax((2, 3)))
        x = x * gate.sigmoid()[..., None, None]
        return x * self.spatial(torch.stack([x.mean(1), x.amax(1)], 1)).sigmoid()


def attend(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    """A forward hook. Unlike a wrapper it keeps the names by which pretrained weights load."""
    return layer.cbam(output)


class SoftPool(nn.Module):
    """The softmax-weighted mean of each window, at stride 1. Padding takes no part."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        weights = self._windows(x, -math.inf).softmax(-1)
        return (weights * self._windows(x, 0)).sum(-1).to(x.dtype)

    def _windows(self, x: Tensor, padding: float) -> Tensor:
        padded = functional.pad(x, (self.side // 2,) * 4, value=padding)
        return padded.unfold(2, self.side, 1).unfold(3, self.side, 1).flatten(-2)


def alpha_ciou_loss(predicted: Tensor, true: Tensor, alpha: float = 3) -> Tensor:
    """1 - IoU^a + (distance^2 / diagonal^2)^a + (beta v)^a, for rows of x, y, width, height."""
    tiny = 1e-7
    (centre, size), (true_centre, true_size) = predicted.split(2, -1), true.split(2, -1)
    lows = centre - size / 2, true_centre - true_size / 2
    highs = centre + size / 2, true_centre + true_size / 2
    shared = (torch.minimum(*highs) - torch.maximum(*lows)).clamp(0).prod(-1)
    iou = shared / (size.prod(-1) + true_size.prod(-1) - shared + tiny)
    diagonal = (torch.maximum(*highs) - torch.minimum(*lows)).square().sum(-1) + tiny
    distance = (centre - true_centre).square().sum(-1)
    angles = [torch.atan2(*sides.unbind(-1)) for sides in (size, true_size)]
    v = 4 / math.pi**2 * (angles[0] - angles[1]).square()
    beta = (v / (1 - iou + v + tiny)).detach()
    return 1 - iou**alpha + (distance / diagonal) ** alpha + (beta * v) ** alpha


class Pretrained(nn.Module):
    """Part of an ImageNet network. While its weights are frozen, so are its batch statistics."""

    def __init__(self, *layers: nn.Module, normalise: bool = False) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        mean, spread = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) if normalise else ((), ())
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("spread", torch.tensor(spread).view(-1, 1, 1))

    def train(self, mode: bool = True) -> Pretrained:
        return super().train(mode and next(self.parameters()).requires_grad)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers((x - self.mean) / self.spread if len(self.mean) else x)
