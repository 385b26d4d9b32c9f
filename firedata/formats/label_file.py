"""One file that may hold labels, loaded once for all the formats that look at it."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from firedata.core.errors import BadFile
from firedata.formats.annotation import MAX_JSON_BYTES, MAX_LABEL_BYTES, decode_text
from firedata.formats.discovery.tree import Tree

if TYPE_CHECKING:
    from lxml.etree import XMLParser
    from lxml.etree import _Element as Element


class LabelFile:
    """`name` is its path in `tree`. `one_based` and `keypoints` say how its rows are meant."""

    def __init__(
        self, tree: Tree, name: str, one_based: bool = False, keypoints: bool = False
    ) -> None:
        self.name, self.encoding = name, tree.encoding
        self.one_based, self.keypoints = one_based, keypoints
        is_json = name.lower().endswith("json")
        self.content = tree.read_bytes(name, MAX_JSON_BYTES if is_json else MAX_LABEL_BYTES)
        self._document: Any = None

    def text(self) -> str:
        return decode_text(self.content, self.encoding)

    def xml(self) -> Element:
        """The root element. Raises `BadFile`, with the line, if it is malformed."""
        if self._document is None:
            self._document = _parse_xml(self.content, self.encoding)
        root: Element = self._document
        return root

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


@cache
def _parser(encoding: str | None) -> XMLParser:
    from lxml.etree import XMLParser

    return XMLParser(
        encoding=encoding, resolve_entities=False, no_network=True, remove_comments=True
    )


def _parse_xml(data: bytes, encoding: str | None) -> Element:
    from lxml import etree

    try:
        try:
            root = etree.fromstring(data, _parser(None))
        except etree.XMLSyntaxError:  # Saved again in an encoding that it does not declare?
            text = decode_text(data, encoding).lstrip()
            root = etree.fromstring(text.encode(errors="replace"), _parser("utf-8"))
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "")
        raise BadFile(f"line {error.lineno}: malformed XML: {cause}") from None
    if b"&" in data and next(root.iter(etree.Entity), None) is not None:
        raise BadFile("the XML uses entities, which are never expanded; write their text in place")
    return root
