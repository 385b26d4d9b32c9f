"""The step and the format that docs/development.md shows work, in a copy of the package."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import firedata
from painting import FIRE, FIREDATA, boxes_of, dataset, tree

PAGE = Path(__file__).parents[1] / "docs/development.md"


def with_new_module(path):
    shutil.copytree(Path(firedata.__file__).parent, "copy/firedata")
    blocks = re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE.read_text())
    Path("copy", path).write_text(dict(blocks)[path])


def cli(*words):
    environment = os.environ | {"PYTHONPATH": os.path.abspath("copy")}
    done = subprocess.run([*FIREDATA, *words], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_new_step_is_one_file():
    with_new_module("firedata/steps/prune.py")
    firedata.write(dataset({"a": [FIRE], "b": [("fire", 1, 1, 4, 4)]}), "src")
    cli("prune", "src", "-o", "out", "--least", "5")
    assert boxes_of("out") == {"a": [FIRE]}
    assert "--least is 0" in cli("prune", "src", "-o", "other", "--least", "0")
    Path("r.yaml").write_text("read: {source: src}\nsteps: [{prune: {least: 5}}]")
    assert re.search(r"prune +1 ", cli("run", "r.yaml", "--dry-run"))


def test_a_new_format_is_one_file_and_one_line():
    with_new_module("firedata/formats/tabbed.py")
    registry = Path("copy/firedata/formats/registry.py")
    registry.write_text(registry.read_text().replace('"coco",', '"coco", "tabbed",'))
    cli(
        "convert",
        tree({"a.jpg": None, "a.boxes": "fire\t10\t12\t40\t36\n"}),
        "-o",
        "out",
        "--to",
        "tabbed",
    )
    cli("convert", "out", "-o", "again")
    assert (boxes_of("again"), Path("out/train/a.boxes").is_file()) == ({"a": [FIRE]}, True)
