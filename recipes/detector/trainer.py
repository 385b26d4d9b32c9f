"""Run YOLOv5's own training loop on our network and loss."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import compat  # noqa: F401
import torch
import yaml
import yolov5.train
import yolov5.utils.loss
from network import Design, build
from parts import alpha_ciou_loss
from predict import load
from yolov5.models.yolo import DetectionModel
from yolov5.utils.dataloaders import InfiniteDataLoader, create_dataloader
from yolov5.utils.metrics import bbox_iou
from yolov5.utils.torch_utils import smart_optimizer

LOSSES = ("ciou", "giou", "alpha-ciou")


class Stage(NamedTuple):
    epochs: int
    frozen: bool
    hyp: dict[str, float]  # Changes to YOLOv5's default hyperparameters.
    steps_per_epoch: int | None = None


def train_stage(
    design: Design, stage: Stage, loss: str, bf16: bool, folder: Path, **options: Any
) -> Path:
    """Returns the last weights. `options` are those of YOLOv5's train.py."""
    defaults = Path(yolov5.__file__).parent / "data/hyps/hyp.scratch-low.yaml"
    folder.mkdir(parents=True)
    hyp = folder / "hyp-asked.yaml"
    hyp.write_text(yaml.safe_dump(yaml.safe_load(defaults.read_text("utf-8")) | stage.hyp))
    changes = {
        "train": loop_that_steps_on_every_batch(),
        "Model": lambda *_, nc, **__: build(design, nc),
        "smart_optimizer": _optimizer,
        "create_dataloader": partial(_loader, stage.steps_per_epoch),
        "attempt_download_from_hub": lambda *_, **__: None,
        "attempt_download": str,
        "attempt_load": lambda weights, device: load(weights, fold=True).to(device),
        "check_requirements": lambda *_, **__: None,
        "check_git_status": lambda *_, **__: None,
    }
    if options.pop("noval"):  # Its own --noval crashes in this release.
        changes["validate"] = SimpleNamespace(run=_no_scores)
        options |= {"nosave": True, "noplots": True}
    with (
        patch.multiple(yolov5.train, **changes),
        patch.object(yolov5.utils.loss, "bbox_iou", partial(_fit, loss)),
        patch.object(DetectionModel, "forward", _in_bf16 if bf16 else DetectionModel.forward),
        patch("sys.argv", ["train.py"]),
    ):
        yolov5.train.run(
            cfg=f"yolov5{design.scale}.yaml",
            hyp=str(hyp),
            epochs=stage.epochs,
            freeze=design.backbone_layers() if stage.frozen else [0],
            noautoanchor=True,
            project=str(folder.parent),
            name=folder.name,
            exist_ok=True,
            **options,
        )
    return folder / "weights/last.pt"


def loop_that_steps_on_every_batch() -> Callable[..., Any]:
    """YOLOv5's training function, which would sum gradients over 64 images whatever the batch."""
    before, after = inspect.getsource(yolov5.train.train).split("nbs = 64")
    made: dict[str, Any] = {}
    exec(f"{before}nbs = batch_size{after}", vars(yolov5.train), made)
    return made["train"]


def _fit(loss: str, predicted: torch.Tensor, true: torch.Tensor, **_: bool) -> torch.Tensor:
    """YOLOv5 takes 1 minus this as the box loss, and its value as the objectness to learn."""
    if loss != "alpha-ciou":
        return bbox_iou(predicted, true, GIoU=loss == "giou", CIoU=loss == "ciou")
    # The gradient is alpha-CIoU's and the value CIoU's: IoU cubed would starve the objectness.
    fit = 1 - alpha_ciou_loss(predicted, true)[:, None]
    return fit + (bbox_iou(predicted, true, CIoU=True) - fit).detach()


def _no_scores(data: dict[str, Any], **_: Any) -> tuple[Any, ...]:
    return (0,) * 7, [0] * data["nc"], [0] * data["nc"], None


def _optimizer(model: DetectionModel, *settings: Any) -> torch.optim.Optimizer:
    """Attention is new even in a pretrained backbone, so it is never frozen."""
    for name, parameter in model.named_parameters():
        parameter.requires_grad |= ".cbam." in name
    return smart_optimizer(model, *settings)


def _loader(steps: int | None, *arguments: Any, **options: Any) -> tuple[Any, Any]:
    """With `steps`, an epoch has that many batches, whatever the size of the train set."""
    loader, dataset = create_dataloader(*arguments, **options)
    if steps and options.get("augment"):
        loader.__class__ = type("Loader", (InfiniteDataLoader,), {"__len__": lambda _: steps})
    return loader, dataset


def _in_bf16(model: DetectionModel, images: torch.Tensor, **_: bool) -> Any:
    if not (model.training and torch.is_grad_enabled() and hasattr(model, "hyp")):
        return model._forward_once(images)
    with torch.autocast(images.device.type, torch.bfloat16):
        outputs = model._forward_once(images.contiguous(memory_format=torch.channels_last))
    return [output.float() for output in outputs]
