"""What `synth --plumes` gains on unseen towers: python plumes.py prepare|score DATA WORK

`prepare` writes WORK/jobs.json for finetune.py and runs `trial`; `score` reads WORK/found.json.
"""

import argparse
from pathlib import Path
from random import Random

from arms import SEEDS, score, write_jobs
from msgspec.structs import replace

import firedata
from firedata.analysis.scenes.grouping import find_scenes
from firedata.analysis.scenes.links import members_by_label

TOWERS, TRAIN_FRAMES, TEST_FRAMES = 8, 25, 40


def towers(folder, seed):
    """Frames of eight views to train on, and of the others to test on."""
    data, rng, samples = firedata.read(folder / "tower-smoke-voc"), Random(seed), []
    views = [v for v in members_by_label(find_scenes(data.samples).labels.tolist()) if len(v) > 5]
    for number, view in enumerate(rng.sample(views, len(views))):
        split, count = ("train", TRAIN_FRAMES) if number < TOWERS else ("test", TEST_FRAMES)
        chosen = rng.sample(view, min(len(view), count))
        samples += [replace(data.samples[i], split=split, scene=str(number)) for i in chosen]
    return data.with_samples(samples)


def prepare(data, work):
    arms = {"real": data, "plumes": firedata.synth(data, count=0, plumes="1x")}
    runs = {(arm, seed): made for seed in range(SEEDS) for arm, made in arms.items()}
    write_jobs(arms["plumes"], runs, work)
    for result in firedata.trial(arms).results:
        print(result.predictions, f"{result.map50:.3f}", result.map50_gain_interval)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["prepare", "score"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    {"prepare": prepare, "score": score}[args.stage](towers(args.data, args.seed), args.work)
