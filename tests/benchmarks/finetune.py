"""Fine-tune a ResNet-18 detector with a trainer's jitter: python finetune.py JOBS.json OUT.json

On a CPU it works at 160 pixels or $SIDE, in batches of 8, with its first stage frozen.
It shares neither code nor backbone with firedata's quick detector, and needs only torch,
torchvision, timm and OpenCV. JOBS has `images` (paths beside it), `classes` (a count) and `runs`.
A run has a `name`, a `seed`, `train` as [image, rows of class and corners in shares], and `test`.
OUT has, for each run and test image, rows of class, corners and confidence. Runs that it has
already are not repeated.
"""

import argparse
import json
import math
import multiprocessing
import os
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional
from torchvision import ops

GPU = torch.cuda.is_available()
DEVICE, SIDE, BATCH = ("cuda", 320, 32) if GPU else ("cpu", int(os.environ.get("SIDE", 160)), 8)
HALF = GPU or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
STRIDE, MOST = 8, 12


def block(inputs, outputs, size):
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Detector(nn.Module):
    def __init__(self, classes, weights):
        super().__init__()
        self.body = timm.create_model(
            "resnet18.a1_in1k",
            pretrained=True,
            pretrained_cfg_overlay={"file": weights} if weights else None,
            features_only=True,
            out_indices=(2, 3, 4),
        )
        for part in (self.body.conv1, self.body.bn1, self.body.layer1):
            part.requires_grad_(GPU)
        self.sides = nn.ModuleList(block(width, 128, 1) for width in (128, 256, 512))
        self.neck = nn.Sequential(block(128, 128, 3), block(128, 128, 3))
        self.last = nn.Conv2d(128, classes * 5, 1)
        nn.init.normal_(self.last.weight, std=0.01)
        self.last.bias.data = torch.tensor([-4.0, -2, -2, -2, -2]).repeat(classes)
        steps = (torch.arange(SIDE // STRIDE) + 0.5) * STRIDE / SIDE
        self.register_buffer("centres", torch.cartesian_prod(steps, steps).flip(1))

    def forward(self, pixels):
        """Logits as (images, classes, cells), and their boxes."""
        with torch.autocast(DEVICE, torch.bfloat16, HALF):
            levels = self.body(((pixels - 0.45) / 0.225).to(memory_format=torch.channels_last))
            fine, middle, coarse = (side(x) for side, x in zip(self.sides, levels, strict=True))
            up = partial(functional.interpolate, scale_factor=2)
            found = self.last(self.neck(fine + up(middle + up(coarse))))
        found = found.float().flatten(2).unflatten(1, (-1, 5)).transpose(2, 3)
        reach = found[..., 1:].clamp(max=0.5).exp()
        return found[..., 0], torch.cat(
            [self.centres - reach[..., :2], self.centres + reach[..., 2:]], 3
        )


def jittered(pixels, rows):
    """Flip, zoom, shift and recolour a batch. Rows that leave the picture get class -1."""

    def drawn(spread, *shape):
        return (torch.rand(len(pixels), *shape, device=DEVICE) * 2 - 1) * spread

    scale = (1 + drawn(0.4, 1)) * torch.cat([drawn(1, 1).sign(), drawn(0, 1) + 1], 1)
    shift = drawn(0.1, 2)
    inverse = torch.cat([torch.diag_embed(1 / scale), (-2 * shift / scale)[..., None]], 2)
    grid = functional.affine_grid(inverse, pixels.shape, align_corners=False)
    grey = pixels.mean(1, keepdim=True)
    pixels = (grey + (pixels - grey) * (1 + drawn(0.6, 1, 1, 1))) * (1 + drawn(0.4, 1, 1, 1))
    pixels = functional.grid_sample(pixels.clamp(0, 1) - 0.45, grid, align_corners=False) + 0.45
    corners = (rows[..., 1:].unflatten(2, (2, 2)) - 0.5) * scale[:, None, None] + 0.5
    corners = (corners + shift[:, None, None]).sort(2).values
    whole, shown = (c.diff(dim=2).prod(3)[..., 0] for c in (corners, corners.clamp(0, 1)))
    return (
        pixels,
        torch.where(shown > 0.2 * whole, rows[..., 0], -1),
        corners.clamp(0, 1).flatten(2),
    )


def loss_of(model, pixels, labels, true):
    logits, boxes = model(pixels)
    sizes, middles = true[..., 2:] - true[..., :2], (true[..., 2:] + true[..., :2]) / 2
    offsets = (model.centres - middles[:, :, None]) / (sizes[:, :, None] * 0.15).clamp(min=0.012)
    heat = (-offsets.square().sum(3) / 2).exp()
    heat = heat / heat.amax(2, keepdim=True).clamp(min=1e-6)
    own = labels[:, None] == torch.arange(logits.shape[1], device=DEVICE)[:, None]
    central, which = (heat[:, None] * own[..., None]).max(2)
    images = torch.arange(len(pixels), device=DEVICE)[:, None, None]
    weight = central * (central > 0.25) / (heat * (heat > 0.25)).sum(2)[images, which].clamp(min=1)
    true = true[images, which]
    low, high = torch.stack([boxes, true]).split(2, -1)
    shared = (high.amin(0) - low.amax(0)).clamp(min=0).prod(-1)
    union = (high - low).prod(-1).sum(0) - shared + 1e-9
    overlap, hull = shared / union, (high.amax(0) - low.amin(0)).prod(-1) + 1e-9
    wanted = central * (central > 0.25) * overlap.detach()
    ranking = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    ranking = (ranking * (logits.sigmoid() - wanted).square()).sum() / (wanted.sum() + 1)
    return ranking + 2 * ((2 - overlap - union / hull) * weight).sum() / (weight.sum() + 1)


@cache
def loaded(file):
    jobs = json.loads(file.read_text())
    read = (cv2.imread(str(file.parent / path))[..., ::-1] for path in jobs["images"])
    pixels = np.stack([cv2.resize(p, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for p in read])
    return jobs, torch.from_numpy(pixels).to(DEVICE).permute(0, 3, 1, 2)


def run(args, number):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    jobs, pixels = loaded(args.jobs)
    job = jobs["runs"][number]
    torch.manual_seed(job["seed"])
    images = torch.tensor([image for image, _ in job["train"]], device=DEVICE)
    padded = [(rows + [[-1, 0, 0, 0, 0]] * MOST)[:MOST] for _, rows in job["train"]]
    rows = torch.tensor(padded, dtype=torch.float32, device=DEVICE)
    model = Detector(jobs["classes"], args.weights).to(DEVICE, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    for step in range(args.steps):
        fall = (1 + math.cos(math.pi * step / args.steps)) / 2
        optimiser.param_groups[0]["lr"] = 1e-3 * min((step + 1) / 50, fall)
        batch = torch.randint(len(images), (BATCH,), device=DEVICE)
        loss_of(model, *jittered(pixels[images[batch]] / 255, rows[batch])).backward()
        optimiser.step()
        optimiser.zero_grad()
    model.eval()
    found = []
    with torch.inference_mode():
        for batch in torch.tensor(job["test"]).split(BATCH):
            for logits, boxes in zip(
                *(part.cpu() for part in model(pixels[batch] / 255)), strict=True
            ):
                scores, at = logits.flatten().sigmoid().topk(300)
                labels, boxes = at // logits.shape[1], boxes.flatten(0, 1)[at].clamp(0, 1)
                kept = ops.batched_nms(boxes, scores, labels, 0.5)[:15]
                table = torch.column_stack([labels, boxes, scores])[kept]
                found.append(table.double().round(decimals=3).tolist())
    print(job["name"], flush=True)
    return job["name"], found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--weights", help="a file in place of the download")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=1)
    args = parser.parse_args()
    results = json.loads(args.out.read_text()) if args.out.exists() else {}
    runs = json.loads(args.jobs.read_text())["runs"]
    waiting = [number for number, job in enumerate(runs) if job["name"] not in results]
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        for name, found in pool.imap_unordered(partial(run, args), waiting):
            results[name] = found
            args.out.write_text(json.dumps(results, separators=(",", ":")))


if __name__ == "__main__":
    main()
