"""One file that may hold labels, loaded once for all the formats that look at it."""

import json
from typing import Any

import msgspec

from firedata.core.errors import BadFile
from firedata.formats.annotation import MAX_JSON_BYTES, MAX_LABEL_BYTES, decode_text
from firedata.formats.discovery.tree import Tree


class LabelFile:
    """`name` is its path in `tree`. `one_based` and `keypoints` say how its rows are meant."""

    def __init__(
        self, tree: Tree, name: str, one_based: bool = False, keypoints: bool = False
    ) -> None:
        self.name, self.encoding = name, tree.encoding
        self.one_based, self.keypoints = one_based, keypoints
        is_json = name[-5:].lower() == ".json"
        self.content = tree.read_bytes(name, MAX_JSON_BYTES if is_json else MAX_LABEL_BYTES)
        self._document: Any = None

    def text(self) -> str:
        return decode_text(self.content, self.encoding)

    def json(self) -> Any:
        """The parsed content. Raises `BadFile`, with the line, if it is malformed."""
        if self._document is None:
            self._document = _parse_json(self.text())
        return self._document


def _parse_json(text: str) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, UnicodeError:
            return json.loads(text)  # Takes NaN, as Python writes it, and gives an error's line.
    except json.JSONDecodeError as error:
        raise BadFile(f"line {error.lineno}: malformed JSON: {error.msg}") from None
    except RecursionError, ValueError:
        raise BadFile("the JSON is nested too deeply or holds a huge number") from None
