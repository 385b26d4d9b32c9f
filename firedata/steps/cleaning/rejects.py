"""A list of rejected images and boxes, and the step that applies it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from firedata.core.boxes import Box, Rect, area, intersection
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption
from firedata.core.findings import Finding, Kind
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.formats.records import check_format
from firedata.imaging.digests import digest_of, identified, source_origin


class Exclusion(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A source file or a generated image; with `box`, only that box of it.

    It goes by `sha256` where that is given. Format 1 gave it for generated images alone.
    """

    file: str = ""  # The path inside its dataset.
    bytes: int = 0  # Tells apart the files of one path in several datasets.
    sha256: str = ""
    label: str = ""
    box: Rect | None = None  # In the source file's pixels.


def exclusion_for(sample: Sample, box: Box | None = None) -> Exclusion:
    """A wrong box spoils a generated image, so the whole of that one goes."""
    if sample.generated:
        return Exclusion(file=sample.name, sha256=digest_of(sample.image))
    root = next(source_origin(sample).leaves())
    entry = Exclusion(root.file, root.nbytes, root.digest)
    return replace(entry, label=box.label, box=_in_source(sample, box)) if box else entry


def encode_exclusions(entries: Iterable[Exclusion]) -> bytes:
    rows = sorted({msgspec.json.encode(entry) for entry in entries})
    return b"[\n" + b",\n".join(rows) + b"\n]\n"


def load_exclusions(path: Path) -> list[Exclusion]:
    try:
        found = msgspec.json.decode(path.read_text("utf-8-sig"))
        if isinstance(found, dict) and isinstance(found.get("firedata"), int):
            check_format(found["firedata"], path)
        return msgspec.convert(found, list[Exclusion])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadOption(f"{path} is not an exclusion list: {error}") from None


def without_rejects(data: Dataset, file: Path) -> Dataset:
    """Leave out the images and boxes listed in `file`, and all that was generated from them."""
    entries = load_exclusions(Path(file))
    by_digest, by_file = defaultdict(list), defaultdict(list)
    for entry in entries:
        by_digest[entry.sha256].append(entry)
        by_file[fold(entry.file.replace("\\", "/"))].append(entry)

    by_digest.pop("", None)
    data = identified(data) if by_digest else data

    def against(leaf: Origin) -> list[Exclusion]:
        named = [
            e
            for e in by_file.get(fold(leaf.file), ())
            if e.bytes in (0, leaf.nbytes) and not (e.sha256 and leaf.digest)
        ]
        return by_digest.get(leaf.digest, []) + named

    samples, findings, unused = [], [], dict.fromkeys(entries)
    for sample in data.samples:
        found = [entry for leaf in sample.origin.leaves() for entry in against(leaf)]
        if sample.generated and by_digest:
            found += by_digest.get(digest_of(sample.image), ())
        if any(sample.generated or entry.box is None for entry in found):
            findings.append(Finding(Kind.EXCLUDED, sample.image.shown))
        else:
            rejected = {box: entry for entry in found if (box := _best_match(sample, entry))}
            findings += [
                Finding(Kind.EXCLUDED, sample.image.shown, f"a {b.label} box") for b in rejected
            ]
            samples.append(
                replace(sample, boxes=tuple(b for b in sample.boxes if b not in rejected))
            )
            found = list(rejected.values())
        for entry in found:
            unused.pop(entry, None)
    findings += [Finding(Kind.STALE_EXCLUSION, str(file), entry.file) for entry in unused]
    return data.with_samples(samples, findings)


def _best_match(sample: Sample, entry: Exclusion) -> Box | None:
    """The box that an entry means, or the part of it that a tile shows."""
    listed = entry.box or (0, 0, 0, 0)

    def fit(box: Box) -> float:
        ours = _in_source(sample, box)
        cut = sample.origin.step == "tile" and _touches_edge(sample, box)
        return area(intersection(ours, listed)) / max(area(ours), 0 if cut else area(listed))

    best = max(
        (b for b in sample.boxes if fold(b.label) == fold(entry.label)),
        key=fit,
        default=None,
    )
    return best if best and fit(best) > 0.85 else None


def _touches_edge(sample: Sample, box: Box) -> bool:
    x0, y0, x1, y1 = box.xyxy
    return min(x0, y0, sample.image.width - x1, sample.image.height - y1) <= 0


def _in_source(sample: Sample, box: Box) -> Rect:
    """Undo the resizing and tiling of a real image."""
    origin = sample.origin
    while origin.parents:
        if origin.step == "tile":
            box = box.moved(1, 1, *origin.drawn["crop"][:2])
        elif origin.step == "resize":
            (width, height), (x0, y0, x1, y1) = origin.drawn["from"], origin.drawn["window"]
            sx, sy = width / (x1 - x0), height / (y1 - y0)
            box = box.moved(sx, sy, -x0 * sx, -y0 * sy)
        origin = origin.parents[0]
    return box.xyxy
