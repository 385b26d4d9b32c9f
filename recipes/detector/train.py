"""Train one of the papers' models on a firedata output, and predict its val and test sets."""

import argparse
import shutil
from pathlib import Path

from network import Design
from predict import predict
from trainer import LOSSES, Stage, train_stage

_PLAIN = {"cbam": False, "softpool": False, "anchors": "stock", "fold": True, "loss": "ciou"}
_PLAIN |= {"imgsz": 640, "optimizer": "SGD", "lr": 0.01, "frozen_share": 0.0}
_ADAM = {"optimizer": "Adam", "lr": 0.001, "frozen_share": 0.5}
PRESETS = {
    "yolov5": _PLAIN,
    "uav": _PLAIN | {"imgsz": 608, "loss": "giou"},
    "iffdm": _PLAIN
    | _ADAM
    | {"cbam": True, "softpool": True, "anchors": "ours", "loss": "alpha-ciou"},
}


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("preset", choices=PRESETS, help="gives the defaults of the other options")
    add("dataset", type=Path, help="a firedata output in YOLO format")
    add("-o", "--out", type=Path, required=True, help="a new folder")
    add("--scale", choices=list("nsmlx"), default="s")
    add("--cbam", action=switch)
    add("--softpool", action=switch)
    add("--loss", choices=LOSSES)
    add("--anchors", choices=["ours", "stock"])
    add("--fold", action=switch, help="fold batch norm into the convolutions to predict")
    add("--weights", default="", help="a YOLOv5 checkpoint to start from")
    add("--backbone", help="a pretrained ResNet of timm's, such as resnet18.a1_in1k")
    add("--imgsz", type=int)
    add("--batch-size", type=int, default=16)
    add("--epochs", type=int, default=100)
    add("--steps-per-epoch", type=int, help="the same work for datasets of any size")
    add("--frozen-share", type=float, help="of the epochs, with a pretrained backbone frozen")
    add("--optimizer", choices=["SGD", "Adam", "AdamW"])
    add("--lr", type=float)
    add("--hyp", action="append", default=[], metavar="NAME=VALUE", help="as in mosaic=0")
    add("--bf16", action="store_true", help="faster on processors that have bfloat16")
    add("--noval", action="store_true", help="skip YOLOv5's own validation and plots")
    add("--device", default="")
    add("--workers", type=int, default=8)
    add("--seed", type=int, default=0)
    parser.set_defaults(**PRESETS[parser.parse_known_args(arguments)[0].preset])
    args = parser.parse_args(arguments)
    needed = ["data.yaml", *["anchors.yaml"] * (args.anchors == "ours")]
    for missing in (name for name in needed if not (args.dataset / name).is_file()):
        parser.error(f"{args.dataset} has no {missing}. Make it with `firedata run`.")
    if args.out.exists():
        parser.error(f"{args.out} exists. Name a new folder.")
    return args


def stages(args: argparse.Namespace) -> list[Stage]:
    """One stage; or the first at the full rate, and the rest at a tenth with nothing frozen."""
    hyp = {name: float(value) for name, value in (pair.split("=") for pair in args.hyp)}
    hyp = {"weight_decay": 0.0005} | hyp
    if args.optimizer != "SGD":
        hyp = {"warmup_bias_lr": 0.0, "lrf": 1.0} | hyp
    first, pretrained = round(args.epochs * args.frozen_share), bool(args.weights or args.backbone)
    later_rate = args.lr / 10 if first else args.lr
    both = [
        Stage(first, pretrained, hyp | {"lr0": args.lr}, args.steps_per_epoch),
        Stage(args.epochs - first, False, hyp | {"lr0": later_rate}, args.steps_per_epoch),
    ]
    return [stage for stage in both if stage.epochs]


def main(arguments: list[str] | None = None) -> None:
    args = parse(arguments)
    anchors = args.dataset / "anchors.yaml" if args.anchors == "ours" else None
    design = Design(args.scale, anchors, args.cbam, args.softpool, args.backbone)
    weights = args.weights
    for number, stage in enumerate(stages(args), 1):
        weights = train_stage(
            design,
            stage,
            args.loss,
            args.bf16,
            args.out / f"stage{number}",
            data=str(args.dataset / "data.yaml"),
            weights=str(weights),
            imgsz=args.imgsz,
            batch_size=args.batch_size,
            optimizer=args.optimizer,
            device=args.device,
            workers=args.workers,
            seed=args.seed,
            noval=args.noval,
            cache="ram" if args.workers == 0 else None,
        )
    shutil.copy(weights, args.out / "model.pt")
    for images in (args.dataset / "images" / split for split in ("val", "test")):
        if any(images.glob("*")):
            out = args.out / "predictions" / images.name
            predict(args.out / "model.pt", images, out, args.imgsz, args.fold, args.device)
            print(f"firedata evaluate {args.dataset} --predictions {out} --split {images.name}")


if __name__ == "__main__":
    main()
