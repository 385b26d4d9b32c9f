"""The formats that firedata reads and writes. A new one is a module and a line here."""

from importlib import import_module

from firedata.core.errors import BadOption, unknown
from firedata.formats.declaration import Format, Layout

# Of the formats that share a suffix, the first to recognise a file takes it.
_MODULES = (
    "box_lists",
    "yolo",
    "voc",
    "labelme",
    "coco",
    "cvat",
    "label_studio",
    "ndjson",
    "masks",
)

_DECLARED: list[Format] = [import_module(f"firedata.formats.{name}").FORMAT for name in _MODULES]
FORMATS = {declared.name: declared for declared in _DECLARED}
LAYOUTS = {name: layout for declared in _DECLARED for name, layout in declared.layouts.items()}

# The layouts whose labels can also be written to a subfolder of an output, and its name.
BESIDE = {name: layout.beside for name, layout in LAYOUTS.items() if layout.beside}


def layout_named(name: str) -> Layout:
    if name not in LAYOUTS:
        raise BadOption(unknown("format", name, LAYOUTS))
    return LAYOUTS[name]


def format_named(name: str) -> Format:
    """The format of that name, or the one that reads the layout of that name."""
    for declared in _DECLARED:
        if name == declared.name or name in declared.layouts:
            return declared
    raise BadOption(unknown("format", name, FORMATS | LAYOUTS))
