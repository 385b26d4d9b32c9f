"""Parse a recipe's YAML into text values that know their lines, and fill in its settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from firedata.core.errors import BadFile, BadOption, unknown
from firedata.formats.annotation import decode_text
from firedata.pipeline.options import Text

MAX_BYTES = 1 << 20

_SECTIONS = ("description", "settings", "read", "steps", "write")
_REFERENCE = re.compile(r"\$\{([^}]*)\}")
_MOST_DEPTH = 2  # No option takes more than a map of lists of strings.


class Section(NamedTuple):
    name: str
    place: str
    options: dict[str, Text]


class RecipeFile(NamedTuple):
    text: str
    settings: dict[str, Text]
    read: Section
    steps: list[Section]
    write: Section


def parse_recipe(path: Path) -> RecipeFile:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadFile(f"a recipe may have {MAX_BYTES:,} bytes at most")
        text = decode_text(path.read_bytes(), None)
        root = yaml.compose(text, yaml.BaseLoader)  # Strings alone: 8:1:1 is no number of seconds.
    except (BadFile, yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise BadOption(f"{path} cannot be read: {cause.partition('; name its')[0]}") from None
    nodes = _Nodes(path)
    sections = nodes.entries(root, "a recipe")
    for name, (key, _) in sections.items():
        if name not in _SECTIONS:
            raise BadOption(f"{nodes.place(key)}: {unknown('section', name, _SECTIONS)}")

    def section(name: str) -> Section:
        return nodes.section(*sections[name]) if name in sections else Section(name, str(path), {})

    steps = nodes.steps(sections["steps"][1]) if "steps" in sections else []
    return RecipeFile(text, section("settings").options, section("read"), steps, section("write"))


class _Nodes(NamedTuple):
    path: Path

    def place(self, node: yaml.Node | None) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}" if node else str(self.path)

    def entries(self, node: yaml.Node | None, what: str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise BadOption(f"{self.place(node)}: {what} must be a map of `name: value` lines.")
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise BadOption(f"{self.place(key)}: a key must be a plain name.")
            if key.value in entries:
                raise BadOption(f"{self.place(key)}: {key.value!r} is given twice.")
            entries[key.value] = key, value
        return entries

    def value(self, node: yaml.Node, depth: int = 1) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        if depth > _MOST_DEPTH or (depth == _MOST_DEPTH and isinstance(node, yaml.MappingNode)):
            raise BadOption(f"{self.place(node)}: this value is nested too deeply.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        entries = self.entries(node, "this value")
        return {name: self.value(value, depth + 1) for name, (_, value) in entries.items()}

    def section(self, key: yaml.Node, body: yaml.Node | None) -> Section:
        empty = body is None or (isinstance(body, yaml.ScalarNode) and self.value(body) is None)
        entries = {} if empty else self.entries(body, f"`{key.value}`")
        options = {
            name.replace("-", "_"): Text(self.value(value), self.place(where), self.path.parent)
            for name, (where, value) in entries.items()
        }
        return Section(key.value, self.place(key), options)

    def steps(self, node: yaml.Node) -> list[Section]:
        if not isinstance(node, yaml.SequenceNode):
            if self.value(node, 0) is None:
                return []
            raise BadOption(f"{self.place(node)}: `steps` must be a list, as in `- split:`.")
        steps = []
        for item in node.value:
            if isinstance(item, yaml.ScalarNode):
                steps.append(self.section(item, None))
                continue
            first, *others = [*self.entries(item, "a step").values()] or [(item, item)]
            if others:
                raise BadOption(f"{self.place(others[0][0])}: indent this option under its step.")
            steps.append(self.section(*first))
        return steps


def filled(text: Text, settings: Mapping[str, Text]) -> Text:
    """Replace each `${name}`. A value that is one reference becomes that setting, place and all."""

    def setting(name: str) -> Text:
        if (found := settings.get(name.strip().replace("-", "_"))) is None:
            raise BadOption(f"{text.place}: {unknown('setting', name, settings)}")
        return found

    def as_text(match: re.Match[str]) -> str:
        if not isinstance(value := setting(match[1]).value, str):
            raise BadOption(f"{text.place}: {match[0]} needs one value. Pass --set {match[1]}=...")
        return value

    def fill(value: Any) -> Any:
        if isinstance(value, list):
            return [item for part in value for item in items_of(part)]
        if isinstance(value, dict):
            return {name: fill(item) for name, item in value.items()}
        return _REFERENCE.sub(as_text, value) if value else value

    def items_of(part: Any) -> list[Any]:
        whole = filled(text._replace(value=part), settings)
        items = whole.value if isinstance(whole.value, list) else [whole.value]
        if whole.base != text.base:  # A path given on the command line, inside a list in the file.
            items = [str(p) if i and (p := whole.base / i).exists() else i for i in items]
        return [item for item in items if item is not None]

    if isinstance(text.value, str) and (match := _REFERENCE.fullmatch(text.value)):
        return setting(match[1])
    return text._replace(value=fill(text.value))
