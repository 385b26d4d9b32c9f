"""Mirror images and quarter turns."""

from collections.abc import Sequence
from random import Random

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.samples import Origin, Sample
from firedata.imaging.generating import Generator, Made
from firedata.imaging.pixels import decode, orient

WAYS = {"horizontal": ("horizontal",), "vertical": ("vertical",), "turn": ("90", "180", "270")}
_ORIENTATION = {"horizontal": 2, "vertical": 4, "90": 6, "180": 3, "270": 8}


def flips(
    data: Dataset, sources: Sequence[Sample], count: int, ways: Sequence[str], seed: int
) -> Sequence[Sample]:
    """No source is flipped twice the same way, in this run or an earlier one."""
    generator = Generator(data, "flip", seed)
    done = {_identity(s.origin) for s in data.samples if s.origin.kind == "flip"}

    def is_done(origin: Origin) -> bool:
        return bool(done) and (_identity(origin) in done or _identity(origin, False) in done)

    allowed = sorted({move for way in ways for move in WAYS[way]})
    queue = []
    for source in sources:
        unused = [m for m in allowed if not is_done(_origin(source, m))]
        generator.rng.shuffle(unused)
        used = len(allowed) - len(unused)
        queue += [(used + n + generator.rng.random(), source, m) for n, m in enumerate(unused)]
    if count > len(queue):
        raise FiredataError(
            f"--flip asks for {count} images, and the {len(sources)} train images allow only "
            f"{len(queue)} different flips. Ask for fewer or, for views straight down, pass "
            "--flip-ways horizontal,vertical,turn."
        )
    queue.sort(key=lambda entry: entry[0])
    return generator.run(_flip, [(source, move) for _, source, move in queue[:count]])


def _origin(source: Sample, move: str) -> Origin:
    return Origin.made("flip", [source.origin], way=move)


def _identity(origin: Origin, by_digest: bool = True) -> str:
    """Equal for the same flip of the same picture, even if both were resized since.

    Flips that format 1 recorded have no digest, and equal the identity that is not `by_digest`.
    """
    if origin.step == "resize" or origin.labels_only:
        return _identity(origin.parents[0], by_digest)
    file = origin.digest if by_digest and origin.digest else (origin.file, origin.nbytes)
    parents = [_identity(parent, by_digest) for parent in origin.parents]
    return f"{file}{sorted(origin.drawn.items())}{parents}"


def _flip(job: tuple[Sample, str], rng: Random) -> Made:
    source, move = job
    pixels = orient(decode(source.image), _ORIENTATION[move])
    height, width = pixels.shape[:2]
    boxes = [box.oriented(_ORIENTATION[move], width, height) for box in source.boxes]
    return Made(pixels, boxes, _origin(source, move), source.checked)
