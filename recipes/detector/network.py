"""Build YOLOv5, with any of the papers' changes."""

from pathlib import Path
from typing import NamedTuple

import compat  # noqa: F401
import yaml
import yolov5
from parts import CBAM, Pretrained, SoftPool, attend
from torch import nn
from yolov5.models.common import Conv
from yolov5.models.yolo import DetectionModel

_FEATURES = (4, 6, 8)  # The backbone's layers at strides 8, 16 and 32.
_PYRAMID = 9


class Design(NamedTuple):
    scale: str = "n"
    anchors: Path | None = None  # A firedata anchors.yaml.
    cbam: bool = False
    softpool: bool = False
    backbone: str | None = None  # A ResNet of timm's.

    def backbone_layers(self) -> list[int]:
        """The layers that come pretrained."""
        return [0, 3, 5, 7] if self.backbone else list(range(_PYRAMID + 1))


def build(design: Design, classes: int) -> DetectionModel:
    stock = Path(yolov5.__file__).parent / "models" / f"yolov5{design.scale}.yaml"
    config = yaml.safe_load(stock.read_text("utf-8")) | {"nc": classes}
    if design.anchors:
        config |= yaml.safe_load(design.anchors.read_text("utf-8"))
    model = DetectionModel(config)
    widths = [model.model[number].cv3.conv.out_channels for number in _FEATURES]
    if design.backbone:
        _use_resnet(model, design.backbone, widths)
    if design.cbam:
        for number, width in zip(_FEATURES, widths, strict=True):
            model.model[number].cbam = CBAM(width)
            model.model[number].register_forward_hook(attend)
    if design.softpool:
        model.model[_PYRAMID].m = SoftPool(model.model[_PYRAMID].m.kernel_size)
    return model


def _use_resnet(model: DetectionModel, name: str, widths: list[int]) -> None:
    """Put a ResNet's stages in the backbone's place, each with a 1x1 convolution to the neck."""
    import timm

    net = timm.create_model(name, pretrained=True)
    stem = Pretrained(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, normalise=True)
    layers: list[tuple[nn.Module, int]] = [(stem, -1), (nn.Identity(), -1), (nn.Identity(), -1)]
    stages = net.layer2, net.layer3, net.layer4
    for stage, info, width, source in zip(
        stages, net.feature_info[2:], widths, (-1, 3, 5), strict=True
    ):
        layers += [(Pretrained(stage), source), (Conv(info["num_chs"], width), -1)]
    for number, (layer, source) in enumerate(layers):
        layer.i, layer.f, layer.type, layer.np = number, source, type(layer).__name__, 0
        model.model[number] = layer
    model.save += [3, 5]
