"""Small charts as PNG, drawn at twice the size at which pages show them."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from firedata.imaging.pixels import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_MOST_POINTS = 20_000


def _axes(x_title: str, y_title: str) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure((4.5, 4.35), dpi=160).add_axes((0.15, 0.12, 0.79, 0.85))
    axes.set(xlabel=x_title, ylabel=y_title, axisbelow=True)
    axes.grid(color="#e2e2e2")
    return axes


def _dots(axes: Axes, points: Array) -> None:
    points = points[:: max(-(-len(points) // _MOST_POINTS), 1)]
    opacity = float(np.clip(16 / math.sqrt(len(points) + 1), 0.12, 0.8))
    axes.plot(*points.T, "o", color=PALETTE[0], alpha=opacity, markersize=4, markeredgewidth=0)


def _png(axes: Axes) -> bytes:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure
    rgba, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    picture = Image.frombuffer("RGBA", size, rgba).convert("RGB")
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
    return buffer.getvalue()


def size_plot(sizes: Array, anchors: Array) -> bytes:
    """Boxes as dots and anchors as diamonds, on log axes. Both are (n, 2) sizes in pixels."""
    boxes, marks = np.log2(sizes.clip(1)), np.log2(anchors.reshape(-1, 2).clip(1))
    both = np.concatenate([boxes, marks])
    powers = range(math.floor(both.min(initial=4)), math.ceil(both.max(initial=6)) + 1)
    axes = _axes("width, px", "height, px")
    _dots(axes, boxes)
    axes.plot(*marks.T, "D", color=PALETTE[1], markeredgecolor="white", markersize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(powers, [str(2**power) for power in powers])
    return _png(axes)


def position_plot(centres: Array) -> bytes:
    """Where the boxes' (n, 2) centres lie, in shares of the picture's width and height."""
    axes = _axes("from the left", "from the top")
    _dots(axes, centres)
    axes.set(xlim=(0, 1), ylim=(1, 0))
    return _png(axes)


def shape_plot(sizes: Array) -> bytes:
    """A histogram of width over height, for (n, 2) sizes."""
    axes = _axes("width : height", "boxes")
    counts, edges = np.histogram(np.log2(sizes[:, 0] / sizes[:, 1]).clip(-3, 3), 24, (-3, 3))
    axes.stairs(counts, edges, fill=True, color=PALETTE[0])
    axes.set_xticks(range(-3, 4), ["1:8", "1:4", "1:2", "1:1", "2:1", "4:1", "8:1"])
    axes.locator_params("y", integer=True)
    return _png(axes)


def curve_plot(curves: Mapping[str, Sequence[float]]) -> bytes:
    """Precision at evenly spaced recalls from 0 to 1, for each named curve."""
    axes = _axes("recall", "precision")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.set_prop_cycle(color=PALETTE)
    lines = [axes.plot(np.linspace(0, 1, len(values)), values)[0] for values in curves.values()]
    for text in axes.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)  # A class's name is never a formula.
    with warnings.catch_warnings(action="ignore"):  # The font lacks some scripts.
        return _png(axes)
