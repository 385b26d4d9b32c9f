import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import firedata
from firedata.cli import command_function, commands
from firedata.cli.commands import as_command
from firedata.cli.options import Reading, Writing
from painting import FIREDATA, SAMPLES

FOREST = SAMPLES / "forest"


def defaults(function):
    found = inspect.signature(function).parameters.values()
    return {p.name: str(p.default) for p in found if p.default not in (p.empty, None, (), ...)}


@pytest.mark.parametrize("name", commands())
def test_each_command_has_a_function_with_the_same_defaults(name, cli):
    command = defaults(as_command(command_function(name)))
    name = name.replace("-", "_")
    function = defaults(getattr(firedata, name))
    shared = command.keys() & function.keys()
    assert {key: command[key] for key in shared} == {key: function[key] for key in shared}
    assert "Usage" in cli(name.replace("_", "-"), "--help")


def test_option_groups_have_the_defaults_of_read_and_write():
    assert defaults(Reading) == defaults(firedata.read)
    assert defaults(Writing).items() < defaults(firedata.write).items()


def test_every_public_name_imports():
    assert all(callable(getattr(firedata, name)) for name in firedata.__all__)


@pytest.mark.parametrize("words", [["--help"], ["convert", str(FOREST), "-o", "out"]])
def test_help_and_convert_load_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", *FIREDATA[1:], *words]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(numpy|cv2|sklearn|scipy)$", imported, re.MULTILINE)


@pytest.mark.parametrize(
    "words",
    ["convert", "dedupe", "split", "split --folds 3", "resize --rect", "tile --size 256", "key"],
)
def test_json_stands_alone_on_stdout(words):
    name, *options = words.split()
    command = [*FIREDATA, name, FOREST, "-o", "out", *options, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("convert nowhere -o out", "nowhere does not exist"),
        ("convert {} -o out --to yollo", "Did you mean 'yolo'"),
        ("convert {} -o out --rename fire", "old=new"),
        ("convert {} -o out --workers 0", "--workers is 0"),
        ("split {} -o out --ratios 8", "as in 8:1:1"),
        ("augment {} -o out", "Say what to add"),
        ("augment {} --flip 1", "-o"),
        ("augment {} -o out --mosaic4 -3", "--mosaic4 is '-3'"),
        ("anchors {} --model m.yaml -o out", "m.yaml: No such file"),
        ("report {} -o out", "ends in .html"),
        ("verify", "There is no store"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(cli, words, message):
    assert message in cli(*(word.format(FOREST) for word in words.split()), code=1)
    assert not list(Path().iterdir())
