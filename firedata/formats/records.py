"""Boxes and origins as manifests, sidecars and cut-outs store them.

These stand apart from the core types, so that those can change. Format 1 has the fields up to
`crowd` and `drawn`. A field that holds its default is not written.
"""

from typing import Literal

from msgspec import UNSET, Raw, Struct, UnsetType

from firedata.core.boxes import SOURCE, Box, Maker, Polygon, Rect, id_for
from firedata.core.errors import FiredataError
from firedata.core.masks import Mask
from firedata.core.samples import Origin

FORMAT = 2


def check_format(found: int, what: object) -> None:
    """Refuse a stored thing whose format number is newer than this release knows."""
    if found > FORMAT:
        raise FiredataError(
            f"{what} has format {found}, and this release reads up to format {FORMAT}. "
            "Upgrade firedata."
        )


class StoredBox(Struct, omit_defaults=True, gc=False):
    label: str
    xyxy: Rect
    polygons: tuple[Polygon, ...] = ()
    difficult: bool = False
    crowd: bool = False
    id: str = ""  # Empty where it is the one that `xyxy` gives.
    maker: tuple[Literal["source", "person", "model"], str] | None = None  # None for the source.
    score: float | None = None
    mask: tuple[int, int, tuple[int, ...]] | None = None  # Width, height and runs.

    @classmethod
    def of(cls, box: Box) -> StoredBox:
        x0, y0, x1, y1 = box.xyxy
        xyxy = x0 + 0.0, y0 + 0.0, x1 + 0.0, y1 + 0.0  # 3, 3.0 and -0.0 must not differ in an id.
        return cls(
            label=box.label,
            xyxy=xyxy,
            polygons=box.polygons and tuple(tuple(v + 0.0 for v in part) for part in box.polygons),
            difficult=box.difficult,
            crowd=box.crowd,
            id="" if box.id == id_for(xyxy) else box.id,
            maker=None if box.maker == SOURCE else (box.maker.kind, box.maker.name),
            score=None if box.score is None else float(box.score),
            mask=(box.mask.width, box.mask.height, box.mask.runs) if box.mask else None,
        )

    def box(self) -> Box:
        return Box(
            label=self.label,
            xyxy=self.xyxy,
            polygons=self.polygons,
            difficult=self.difficult,
            crowd=self.crowd,
            id=self.id,
            maker=Maker(*self.maker) if self.maker else SOURCE,
            score=self.score,
            mask=Mask(*self.mask) if self.mask else None,
        )


class StoredOrigin(Struct, omit_defaults=True, gc=False):
    step: str
    source: str = ""
    file: str = ""
    nbytes: int = 0
    parents: tuple[StoredOrigin, ...] = ()
    drawn: Raw | UnsetType = UNSET
    sha256: str = ""
    labels_only: bool = False

    @classmethod
    def of(cls, origin: Origin) -> StoredOrigin:
        return cls(
            step=origin.step,
            source=origin.source,
            file=origin.file,
            nbytes=origin.nbytes,
            parents=tuple(map(cls.of, origin.parents)),
            drawn=origin.drawn_json,
            sha256=origin.digest,
            labels_only=origin.labels_only,
        )

    def origin(self) -> Origin:
        return Origin(
            step=self.step,
            source=self.source,
            file=self.file,
            nbytes=self.nbytes,
            parents=tuple(parent.origin() for parent in self.parents),
            drawn_json=self.drawn if self.drawn is UNSET else self.drawn.copy(),
            digest=self.sha256,
            labels_only=self.labels_only,
        )
