"""No value of any option, and no closed stream, ends in a traceback."""

import os
import subprocess

import pytest
import typer
from typer.testing import CliRunner

import firedata
from firedata.cli import application, commands
from painting import FIRE, FIRE_ROW, FIREDATA, dataset, encoded, picture, tree

NUMBERS = ["-1", "0", "9" * 400, "nan", "inf", "1e308", "1e-320"]
TEXTS = [
    "",
    "=",
    "(",
    "a{99999999999}",
    "\udcff",
    "x" * 300,
    "1e308:1e308:1e308",
    "9" * 400 + "x",
    "~nouser/x",
]
WORDS = {
    "run": "r.yaml -o out",
    "init": "src",
    "frames": "src -o out",
    "repoint": "src",
    "augment": "src -o out --flip 1 --size 64",
    "key": "src -o out",
    "synth": "src -o out --count 1",
    "fit-keyer": "src --masks m -o k.json",
    "anchors": "src -k 1",
    "audit": "src",
    "report": "src -o r.html",
    "evaluate": "src --predictions p --resamples 5",
    "check-labels": "src --predictions p",
    "suggest": "src -o out --predictions p",
    "pick": "new --given src -n 1 -o out --predictions q",
    "trial": "src",
    "hand-out": "src --doubts d -o out",
    "take-back": "src",
    "push": "remote",
    "pull": "remote",
    "commit": "src",
    "tag": "latest v1",
    "diff": "src src",
    "export": "latest -o out",
    "lineage": "i0",
    **dict.fromkeys(["log", "verify", "gc", "rerun"], ""),
}
SHARED = {"source_format", "classes", "rename", "drop", "only", "unlabelled", "encoding", "store"}
SHARED |= {"workers", "to", "first_id"}


@pytest.mark.parametrize("name", [name for name in commands() if name != "view"])
def test_no_option_value_ends_in_a_traceback(name):
    data = dataset({f"i{n}": [FIRE] for n in range(4)})
    firedata.write(data, "src"), firedata.commit(data)
    tree(
        {
            "r.yaml": "read: {source: src}\nsteps: [{resize: {size: 32}}]",
            "new/n.jpg": encoded(picture(seed=9)),
            "q/n.txt": f"{FIRE_ROW} 1",
            "p/i0.txt": f"{FIRE_ROW} 1",
        },
        ".",
    )
    app, words = application(name), [name, *WORDS.get(name, "src -o out").split()]
    tried = 0
    for option in typer.main.get_command(app).commands[name].params:
        if not option.opts[0].startswith("-") or option.is_flag or option.name == "scheduler":
            continue
        if option.name in SHARED and name not in (
            "convert",
            "run",
            "evaluate",
            "tag",
            "diff",
            "verify",
            "push",
            "pull",
        ):
            continue
        values = NUMBERS + TEXTS
        if name == "check-labels" and option.name in ("out", "backbone"):  # Each run takes a while.
            values = TEXTS[4:6]
        if option.name == "settings":
            values = [
                f"{key}={v}" for key in ("seed", "source", "resize.size") for v in NUMBERS + TEXTS
            ]
        for value in values:
            more = ["--overwrite"] if "out" in words else []
            result = CliRunner().invoke(app, [*words, *more, f"{option.opts[-1]}={value}"])
            assert isinstance(result.exception, SystemExit | None), (
                option.name,
                value[:30],
                result.exception,
            )
            tried += 1
    assert tried or name in ("repoint", "log")


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor in the child")
@pytest.mark.parametrize(
    "words", [["convert", "painted", "-o", "out", "--unlabelled", "negative"], ["--help"]]
)
@pytest.mark.parametrize("gone", ["closed", "unread", "full"])
def test_a_stdout_that_takes_nothing_ends_in_no_traceback(words, gone):
    dataset({"a": []})
    reader, writer = os.pipe()
    os.close(reader)
    if gone == "full" and os.path.exists("/dev/full"):
        writer = os.open("/dev/full", os.O_WRONLY)
    close = (lambda: os.close(1)) if gone == "closed" else None
    done = subprocess.run(
        [*FIREDATA, *words], stdout=writer, stderr=subprocess.PIPE, preexec_fn=close
    )
    os.close(writer)
    assert b"Traceback" not in done.stderr
    assert b"Exception" not in done.stderr
