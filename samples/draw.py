"""Draw the sample dataset: python samples/draw.py"""

import json
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rng = np.random.Generator

WIDTH, HEIGHT = 448, 320
Y, X = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)

_HEAT = [0, 0.18, 0.42, 0.72, 1]
_FLAME = np.array([(205, 55, 8), (248, 112, 16), (255, 168, 40), (255, 222, 105), (255, 248, 205)])
_SKIES = np.array(
    [
        [(86, 138, 205), (200, 218, 232)],
        [(150, 160, 175), (214, 216, 216)],
        [(70, 92, 140), (205, 190, 180)],
        [(110, 160, 215), (225, 230, 228)],
    ]
)


def noise(rng: Rng, cell_x: float, cell_y: float, octaves: int = 4) -> Array:
    """Fractal noise with a spread of about 1."""
    total = np.zeros((HEIGHT, WIDTH), np.float32)
    for octave in range(octaves):
        shape = int(HEIGHT / cell_y * 2**octave) + 2, int(WIDTH / cell_x * 2**octave) + 2
        grid = rng.standard_normal(shape, np.float32)
        total += cv2.resize(grid, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) * 0.58**octave
    return total / total.std()


def over(picture: Array, colour: Any, alpha: Array) -> Array:
    return picture + (colour - picture) * alpha.clip(0, 1)[..., None]


def horizon_view(rng: Rng) -> tuple[Array, float]:
    """Wooded ridges under a sky, and the height from which there is forest."""
    zenith, haze = _SKIES[rng.integers(len(_SKIES))]
    skyline = rng.uniform(0.22, 0.4) * HEIGHT
    picture = over(np.ones((HEIGHT, WIDTH, 1)) * zenith, haze, Y / skyline)
    picture = over(picture, (240, 241, 244), noise(rng, 170, 45, 5) * 0.35 + 0.1)
    leaf = np.array([rng.uniform(38, 66), rng.uniform(74, 98), rng.uniform(30, 48)])
    for ridge, nearness in enumerate((0.3, 0.55, 0.78, 0.92, 1)):
        top = skyline + ridge * (HEIGHT - skyline) * 0.17 + noise(rng, 210, 900, 4)[0] * 15
        ground = leaf * (0.8 + 0.1 * noise(rng, 40, 16)[..., None])
        picture = over(picture, haze + (ground - haze) * nearness, Y - top)
        if ridge:
            picture = conifers(picture, top, 3 + ridge**2 * 1.9, (haze, leaf, nearness), rng)
    return picture, skyline + 0.42 * (HEIGHT - skyline)


def conifers(picture: Array, top: Array, size: float, light: tuple[Any, ...], rng: Rng) -> Array:
    haze, leaf, nearness = light
    layer = np.zeros((HEIGHT * 2, WIDTH * 2, 4), np.uint8)
    for depth in np.sort(rng.uniform(0, HEIGHT * 0.36, int(240_000 / size**2) // 2 + 150)):
        x, tall = rng.uniform(0, WIDTH - 1), size * rng.uniform(0.7, 1.3)
        tint = leaf * rng.uniform(0.6, 1.25) + rng.uniform(0, 14) * np.array([1, 0.6, 0])
        for tier in (0, 1, 2, 3, 4):
            y, reach = top[int(x)] + depth - tall * tier * 0.17, tall * (0.27 - tier * 0.045)
            for side, shade in ((-1, 1.2), (1, 0.68)):
                corners = [
                    (x + side * reach * rng.uniform(0.7, 1.2), y),
                    (x, y - tall * 0.36),
                    (x, y),
                ]
                colour = haze + (tint * (shade + tier * 0.06) - haze) * nearness
                points = (np.array(corners) * 2).astype(np.int32)
                cv2.fillConvexPoly(layer, points, (*colour.tolist(), 255))
    trees = cv2.resize(layer.astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return picture * (1 - trees[..., 3:] / 255) + trees[..., :3]


def aerial_view(rng: Rng) -> tuple[Array, float]:
    """Crowns lit from one side, with a clearing or two."""
    relief = np.zeros((HEIGHT, WIDTH), np.float32)
    leaf = np.array([rng.uniform(58, 84), rng.uniform(92, 116), rng.uniform(36, 54)])
    colour = np.ones((HEIGHT, WIDTH, 1)) * (122, 116, 78) * (1 + 0.07 * noise(rng, 9, 9))[..., None]
    clearing, radius = noise(rng, 150, 110, 2) > 1.35, rng.uniform(6, 11)
    for _ in range(int(260_000 / radius**2)):
        x, y, r = rng.integers(WIDTH), rng.integers(HEIGHT), radius * rng.uniform(0.6, 1.3)
        if not clearing[y, x]:
            near = np.s_[max(y - 15, 0) : y + 16, max(x - 15, 0) : x + 16]
            dome = np.sqrt((r * r - (X[near] - x) ** 2 - (Y[near] - y) ** 2).clip(0))
            dome += (dome > 0) * rng.uniform(0, 5)
            colour[near][dome > relief[near]] = leaf * rng.uniform(0.7, 1.15) + rng.uniform(0, 9)
            relief[near] = np.maximum(relief[near], dome)
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(relief + noise(rng, 4, 4, 2) * 0.7, (3, 3), 0))
    return colour * (0.85 + np.tanh((slope_x + slope_y) * 0.6) * 0.42)[..., None], HEIGHT * 0.36


def flame(
    picture: Array, x: float, y: float, size: tuple[float, float], rng: Rng
) -> tuple[Array, Array]:
    """Tongues that a turbulent flow bends, rising from (x, y). Also gives their alpha."""
    wide, tall = size
    rise = (y - Y) / tall
    sway = noise(rng, wide * 0.45, tall * 0.5) * (0.07 + 0.15 * rise.clip(0, 1))
    across = (X - x) / wide * 2 + sway - rise * rng.uniform(-0.3, 0.3)
    tongues = noise(rng, wide * 0.2, tall * 0.75)
    heat = 1 - across**2 * (1 + rise.clip(0) * 1.5) - rise.clip(0) * 1.05
    heat += tongues * (0.08 + 0.2 * rise.clip(0, 1)) - (0.08 - rise + sway * 0.7).clip(0) * 5
    alpha = (heat * 7).clip(0, 1) * (rise < 1.5)
    colour = np.dstack([np.interp(heat + tongues * 0.05, _HEAT, channel) for channel in _FLAME.T])
    glow = cv2.GaussianBlur(alpha, (0, 0), wide * 0.3)[..., None] * (60, 20, 2)
    return over(picture + glow, colour, alpha), alpha


def plume(
    picture: Array, x: float, y: float, tall: float, wind: float, rng: Rng
) -> tuple[Array, Array]:
    rise = ((y - Y) / tall).clip(-1, 2)
    billows = noise(rng, 34, 30, 5)
    across = (X - x - wind * tall * rise.clip(0) ** 1.5 + noise(rng, 60, 45) * rise * 9) / tall
    body = np.exp(-((across / (0.05 + 0.24 * rise.clip(0))) ** 2))
    alpha = body * (1.15 + billows * 0.25) * (rise * 9).clip(0, 1) * ((1.1 - rise) * 2.6).clip(0, 1)
    grey = 165 + wind * 50 + np.roll(billows, 3, 0) * 9 - billows * 15
    return over(picture, grey[..., None] * (1, 0.985, 0.97), alpha * 0.92), alpha


def shape(label: str, alpha: Array) -> dict[str, Any]:
    shown = cv2.morphologyEx((alpha > 0.3).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9)))
    outline = cv2.convexHull(cv2.findNonZero(shown))
    points = cv2.approxPolyDP(outline, 1, True)[:, 0].tolist()
    return {
        "label": label,
        "points": points,
        "group_id": None,
        "shape_type": "polygon",
        "flags": {},
    }


def save(path: Path, picture: Array, shapes: list[dict[str, Any]] | None, rng: Rng) -> None:
    grainy = picture + rng.normal(0, 1.2, (HEIGHT, WIDTH, 1))
    pixels = grainy.clip(0, 255).astype(np.uint8)[..., ::-1]
    cv2.imwrite(str(path), pixels, [cv2.IMWRITE_JPEG_QUALITY, 66, cv2.IMWRITE_JPEG_OPTIMIZE, 1])
    if shapes is not None:
        document = {"version": "5.5.0", "flags": {}, "shapes": shapes, "imagePath": path.name}
        document |= {"imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}
        path.with_suffix(".json").write_text(json.dumps(document) + "\n")


def scene(paths: list[Path], fires: int, smoky: bool, rng: Rng, labelled: bool = True) -> None:
    """One place. With several paths it is a clip, in which only the flames and smoke move."""
    land, nearest = (aerial_view if rng.random() < 0.3 else horizon_view)(rng)
    lanes = rng.permutation(3)[: max(fires, 1)]
    spots = [
        ((lane + rng.uniform(0.4, 0.6)) * WIDTH / 3, rng.uniform(nearest + 25, HEIGHT - 25))
        for lane in lanes
    ]
    sizes = [(w := rng.uniform(24, 92), min(w * rng.uniform(0.7, 1.4), y * 0.5)) for _, y in spots]
    wind, height = rng.uniform(-0.7, 0.7), rng.uniform(0.5, 0.85)
    for path in paths:
        picture, shapes = land, []
        if smoky:
            x, y = spots[0][0], spots[0][1] - sizes[0][1] * 0.3 * bool(fires)
            picture, alpha = plume(picture, x, y, y * height, wind, rng)
            shapes.append(shape("smoke", alpha))
        for (x, y), size in list(zip(spots, sizes, strict=True))[:fires]:
            picture, alpha = flame(picture, x, y, size, rng)
            shapes.append(shape("fire", alpha))
        save(path, picture, shapes if labelled else None, rng)


def main() -> None:
    rng = np.random.default_rng(7)
    forest, backgrounds = (Path(__file__).with_name(name) for name in ("forest", "backgrounds"))
    for folder in (forest, backgrounds):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    kinds = [(1, False), (2, True), (1, True), (0, True), (2, False), (0, False)]
    # The frames of a clip get scattered numbers, so that only their pixels give them away.
    paths = [forest / f"photo_{number:02d}.jpg" for number in rng.permutation(50)]
    for number in range(41):
        frames = [paths.pop() for _ in range(4 if number < 3 else 1)]
        scene(frames, *kinds[number % len(kinds)], rng)
    for number in range(10):
        scene([backgrounds / f"forest_{number}.jpg"], 0, False, rng, labelled=False)


if __name__ == "__main__":
    main()
