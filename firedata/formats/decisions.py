"""The decisions file: what a person decided about images and boxes, as a JSON list."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from firedata.core.boxes import Rect
from firedata.core.errors import BadOption
from firedata.formats.records import check_format

Action = Literal["reject", "restore", "accept", "set", "delete", "check", "scene", "tag"]

_NEEDED = {"set": ("label", "box"), "check": ("label",), "scene": ("name",), "tag": ("name",)}
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])')  # Outside strings.


class Decision(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """About a source file or a generated image; with `id` or `box`, about one box of it.

    The image goes by `sha256` where that is given. Format 1 has rejects alone, with no `id`.
    """

    file: str = ""  # The path inside its dataset, or the name of a generated image.
    action: Action = "reject"
    id: str = ""
    label: str = ""
    box: Rect | None = None  # In the source file's pixels.
    within: Rect | None = None  # The tile that the person saw, if it was not the whole file.
    name: str = ""  # Of a scene or a tag.
    note: str = ""
    bytes: int = 0  # Tells apart the files of one path in several datasets.
    sha256: str = ""

    def __post_init__(self) -> None:
        if lacking := [name for name in _NEEDED.get(self.action, ()) if not getattr(self, name)]:
            raise ValueError(f"`{self.action}` needs `{lacking[0]}`")
        if not (self.file or self.sha256):
            raise ValueError("an entry needs `file` or `sha256`")
        if not self.on_box and (self.action == "delete" or (self.label and self.action != "check")):
            raise ValueError("an entry about a box needs `id` or `box`")
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError("`box` is left, top, right, bottom")

    @property
    def on_box(self) -> bool:
        return bool(self.id or self.box)


def encode_decisions(decisions: Iterable[Decision]) -> bytes:
    """One to a line, and grouped by image, so that git can merge two people's work."""
    rows = map(msgspec.json.encode, sorted(decisions, key=lambda decision: decision.file))
    return b"[\n" + b",\n".join(rows) + b"\n]\n"


def load_decisions(path: Path) -> list[Decision]:
    try:
        found = json.loads(_LAST_COMMA.sub(r"\1", path.read_text("utf-8-sig")))
        if isinstance(found, dict) and isinstance(found.get("firedata"), int):
            check_format(found["firedata"], path)
        return msgspec.convert(found, list[Decision])
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise BadOption(f"{path} is not a list of decisions: {error}") from None
