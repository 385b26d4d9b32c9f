"""Turn the text in a recipe into the values that a function's parameters take."""

import inspect
import os
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

import msgspec

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, unknown
from firedata.steps.declaration import Option

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Text(NamedTuple):
    """A value as written, where it was written, and the folder that a path in it starts from."""

    value: Any  # A string, or lists and maps of strings.
    place: str
    base: Path


class DatasetAt(NamedTuple):
    """An option that takes a dataset, which is yet to be read."""

    paths: list[Path]
    unlabelled: bool


def parameters(function: Callable[..., Any], skip: int = 0) -> dict[str, Any]:
    """The annotation of each named parameter after the first `skip`."""
    found = list(inspect.signature(function, eval_str=True).parameters.values())[skip:]
    named = (p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return {p.name: _annotation(p) for p in named}


def _annotation(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    return type(parameter.default) if isinstance(parameter.default, int | float) else Any


def typed_options(
    owner: str, texts: Mapping[str, Text], known: Mapping[str, Any]
) -> dict[str, Any]:
    options = {}
    for name, text in texts.items():
        if name not in known:
            raise BadOption(f"{text.place}: {unknown(f'{owner} option', name, known)}")
        if text.value is not None:
            options[name] = typed(text, known[name], name)
    return options


def typed(text: Text, annotation: Any, name: str) -> Any:
    option = Option("")
    if typing.get_origin(annotation) is typing.Annotated:
        annotation, *extras = typing.get_args(annotation)
        option = next((extra for extra in extras if isinstance(extra, Option)), option)
    union = isinstance(annotation, UnionType)
    kinds = [k for k in (typing.get_args(annotation) if union else [annotation]) if k is not None]
    origins = {typing.get_origin(kind) or kind for kind in kinds}
    value = text.value
    if name == "classes" and isinstance(value, dict):
        value = {str(_path(text.base, source)): names for source, names in value.items()}
    if origins & {Dataset, Path, os.PathLike}:
        names = [value] if isinstance(value, str) else value
        many = bool(origins & {Dataset, Sequence})
        if not isinstance(names, list) or not all(isinstance(item, str) for item in names):
            raise BadOption(f"{text.place}: {name} takes a path.")
        if value in option.words:
            return value
        paths = [_path(text.base, item) for item in names]
        if many or len(paths) == 1:
            return (
                DatasetAt(paths, option.unlabelled)
                if Dataset in origins
                else paths
                if many
                else paths[0]
            )
    elif typing.Literal in origins and value not in typing.get_args(kinds[0]):
        raise BadOption(f"{text.place}: {unknown(name, str(value), typing.get_args(kinds[0]))}")
    if bool in origins and str(value).lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    for kind in kinds:
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError, TypeError:
            continue
    wanted = {int: "a whole number", float: "a number", bool: "true or false"}
    raise BadOption(
        f"{text.place}: {name} takes {wanted.get(kinds[0], 'another kind of value')}, "
        f"and got {value!r}."
    )


def _path(base: Path, written: str) -> Path:
    """A bare word that names no file stays as it is, since it may be a version's tag."""
    path = base / os.path.expanduser(written)
    return path if path.exists() or Path(written).name != written else Path(written)
