"""Time firedata: python tests/benchmarks/speed DATA WORK. Linux only."""

import argparse
import os
from pathlib import Path

from breadth import breadth
from races import RACES
from sharing import sharing

RACES |= {"sharing": sharing}

INPUTS = [
    "small:100",
    "small:10000",
    "small:100000",
    "1080p:100",
    "1080p:1000",
    "4k:100",
    "4k:1000",
]


def absolute(text):
    return Path(text).absolute()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=absolute)
parser.add_argument("work", type=absolute, help="inputs are built here once; allow 40 GB")
parser.add_argument(
    "--peers", type=absolute, nargs="*", default=[], help="environments that hold them"
)
parser.add_argument("--races", nargs="*", choices=RACES, default=list(RACES))
parser.add_argument("--inputs", nargs="*", default=INPUTS)
parser.add_argument("--only", nargs="*", help="commands to time")
parser.add_argument("--api-up-to", type=int, default=100_000, help="images")
args = parser.parse_args()
args.work.mkdir(exist_ok=True)
os.chdir(args.work)
print("| Job | firedata | Others, and their time over ours |\n|---|---|---|")
for name in args.races:
    RACES[name](args)
print()
if args.inputs:
    breadth(args)
