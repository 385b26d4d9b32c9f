"""Small charts as PNG, drawn at twice the size at which pages show them."""

import io
import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from firedata.imaging.pixels import Array

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_SIDE = 720
_LEFT, _TOP, _RIGHT, _BOTTOM = 96, 24, 692, 620
_MOST_POINTS = 20_000

Ticks = Mapping[float, str]  # Labels by their place along an axis, from 0 to 1.

_QUARTERS = {n / 4: f"{n / 4:g}" for n in range(5)}


class _Chart:
    def __init__(self, x_title: str, x_ticks: Ticks, y_title: str, y_ticks: Ticks) -> None:
        self.image = Image.new("RGB", (_SIDE, _SIDE - 24), "white")
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.font = ImageFont.load_default(23)
        for place, text in x_ticks.items():
            self.draw.line([self.at(place, 0), self.at(place, 1)], "#e2e2e2", 2)
            self.draw.text((self.at(place, 0)[0], _BOTTOM + 8), text, "#444", self.font, "ma")
        for place, text in y_ticks.items():
            self.draw.line([self.at(0, place), self.at(1, place)], "#e2e2e2", 2)
            self.draw.text((_LEFT - 8, self.at(0, place)[1]), text, "#444", self.font, "rm")
        self.draw.rectangle((_LEFT, _TOP, _RIGHT, _BOTTOM), outline="#888", width=2)
        self.draw.text(((_LEFT + _RIGHT) / 2, _BOTTOM + 40), x_title, "#222", self.font, "ma")
        strip = Image.new("RGB", (_BOTTOM - _TOP, 30), "white")
        ImageDraw.Draw(strip).text((strip.width / 2, 0), y_title, "#222", self.font, "ma")
        self.image.paste(strip.rotate(90, expand=True), (4, _TOP))

    @staticmethod
    def at(x: float, y: float) -> tuple[float, float]:
        return _LEFT + x * (_RIGHT - _LEFT), _BOTTOM - y * (_BOTTOM - _TOP)

    def dots(self, points: Array) -> None:
        points = points[:: max(-(-len(points) // _MOST_POINTS), 1)].clip(0, 1)
        colour = (0, 114, 178, int(np.clip(4000 / math.sqrt(len(points) + 1), 30, 200)))
        for x, y in points.tolist():
            self.draw.circle(self.at(x, y), 4, colour)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.image.quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
        return buffer.getvalue()


def size_plot(sizes: Array, anchors: Array) -> bytes:
    """Box widths against heights on log axes, with the anchors marked."""
    logs = np.log2(np.concatenate([sizes, anchors.reshape(-1, 2)]).clip(1))
    low, high = math.floor(logs.min(initial=4)), math.ceil(logs.max(initial=6))
    ticks = {(n - low) / (high - low): str(2**n) for n in range(low, high + 1)}
    chart = _Chart("width, px", ticks, "height, px", ticks)
    places = (logs - low) / (high - low)
    chart.dots(places[: len(sizes)])
    for x, y in places[len(sizes) :].tolist():
        chart.draw.regular_polygon((chart.at(x, y), 13), 4, 45, PALETTE[1], "white", 2)
    return chart.png()


def position_plot(centres: Array) -> bytes:
    """Where in the picture the boxes' centres lie, from 0 to 1."""
    downwards = {1 - place: text for place, text in _QUARTERS.items()}
    chart = _Chart("from the left", _QUARTERS, "from the top", downwards)
    chart.dots(centres * (1, -1) + (0, 1))
    return chart.png()


def shape_plot(sizes: Array) -> bytes:
    """A histogram of width over height."""
    counts, _ = np.histogram(np.log2(sizes[:, 0] / sizes[:, 1]).clip(-3, 3), 24, (-3, 3))
    top = 4 * math.ceil(counts.max(initial=1) / 4)
    shapes = {
        n / 6: text for n, text in enumerate(["1:8", "1:4", "1:2", "1:1", "2:1", "4:1", "8:1"])
    }
    chart = _Chart("width : height", shapes, "boxes", {p: f"{p * top:g}" for p in _QUARTERS})
    for number, count in enumerate(counts.tolist()):
        corners = chart.at(number / 24, count / top), chart.at((number + 0.9) / 24, 0)
        chart.draw.rectangle(corners, PALETTE[0])
    return chart.png()


def curve_plot(curves: Mapping[str, Sequence[float]]) -> bytes:
    """Precision at evenly spaced recalls, for each named curve."""
    chart = _Chart("recall", _QUARTERS, "precision", _QUARTERS)
    for number, (name, values) in enumerate(curves.items()):
        colour = PALETTE[number % len(PALETTE)]
        points = [chart.at(n / (len(values) - 1), value) for n, value in enumerate(values)]
        chart.draw.line(points, colour, 4, "curve")
        chart.draw.text((_RIGHT - 12, _TOP + 10 + 30 * number), name, colour, chart.font, "ra")
    return chart.png()
