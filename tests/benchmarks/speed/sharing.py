"""push and pull against DVC's, to a folder and to an S3 server on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from inputs import collages
from races import FIREDATA, home_of, row
from timing import timed, warm

sys.path.append(str(Path(__file__).parents[2]))
from buckets import s3_server


def _removed(*folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def sharing(args):
    """DVC tracks the images alone, and its `fetch` fills its cache as `pull` fills a store."""
    source, dvc = collages(args.data, args.work, 10_000, "small"), home_of(args, "dvc") / "dvc"
    os.environ |= {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": os.path.abspath("dvc-state")}
    _removed("store", "tracked", "bucket", "dvc-state")
    shutil.copytree(source / "JPEGImages", "tracked/images")
    for words in (
        ["init", "--no-scm"],
        ["config", "core.check_update", "false"],
        ["add", "images"],
    ):
        subprocess.run([dvc, "-q", *words], cwd="tracked", check=True)
    timed([FIREDATA, "commit", source, "--store", "store"])
    (bucket := Path("bucket").absolute()).mkdir()
    with s3_server(bucket) as variables:
        os.environ |= variables
        for name, base in (("a folder", os.path.abspath("remotes")), ("S3", "s3://fires")):
            turns = [_turn(dvc, f"{base}/{turn}") for turn in range(2)]
            for verb, times in zip(("push", "pull"), zip(*turns, strict=True), strict=True):
                ours, theirs = map(min, zip(*times, strict=True))
                row(f"`{verb}` of 10,000 images, {name}", ours, {"dvc": theirs})


def _turn(dvc, url):
    """Seconds, as (ours, theirs) for a push and for a pull."""
    dvc = [dvc, "--cd", "tracked"]
    _removed("remotes", "pulled")
    timed([*dvc, "remote", "add", "-f", "-d", "shared", f"{url}/dvc"])
    warm("store")
    warm("tracked/.dvc")
    pushes = [FIREDATA, "push", f"{url}/ours", "--store", "store"], [*dvc, "push"]
    pushed = [timed(command).seconds for command in pushes]
    _removed("tracked/.dvc/cache", "dvc-state")
    pulls = [FIREDATA, "pull", f"{url}/ours", "--store", "pulled"], [*dvc, "fetch"]
    return pushed, [timed(command).seconds for command in pulls]
