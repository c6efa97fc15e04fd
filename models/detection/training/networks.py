"""YOLOv8 and RT-DETR: as Ultralytics publishes them, or their heads and losses on a pretrained ResNet."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

import models.detection.training.quiet  # noqa: F401
from imaging.errors import InputError
from models.detection.decode import Layout
from models.detection.training.backbone import STRIDES, Pyramid
from models.training.loop import mixed_precision
from models.training.pretrained import load_resnet

# isort: split
from ultralytics.nn.modules import Detect, Index, RTDETRDecoder
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel, load_checkpoint

Architecture = Literal["yolov8", "rtdetr"]

WIDTHS = (64, 128, 128)
GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)  # Ultralytics' own weights for YOLOv8's loss
PUBLISHED = {"yolov8": "yolov8n.yaml", "rtdetr": "rtdetr-l.yaml"}


class Net(nn.Module):
    """Its forward pass is what is exported."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, head = model, model.model[-1]
        self.layout: Layout = "anchors" if isinstance(head, Detect) else "queries"
        model.args, model.nc = GAINS, head.nc
        head.export, head.dynamic = True, self.layout == "anchors"
        if self.layout == "queries":
            head.postprocess = lambda boxes, scores: torch.cat([boxes, scores], -1)  # the line ranks them

    def forward(self, images: Tensor) -> Tensor:
        output: Tensor = self.model.predict(images)
        return output

    def loss(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, dict[str, float]]:
        """`boxes` has rows of image number, class and corners."""
        height, width = images.shape[2:]
        shares = box_convert(boxes[:, 2:] / boxes.new_tensor([width, height] * 2), "xyxy", "cxcywh")
        batch = {"img": images, "batch_idx": boxes[:, 0], "cls": boxes[:, 1], "bboxes": shares}
        outputs = None
        if self.layout == "anchors":
            with mixed_precision():
                outputs = self.model.predict(images)
            # bfloat16 cannot place a box: above 128 it counts in whole pixels.
            outputs = {**outputs, "boxes": outputs["boxes"].float(), "scores": outputs["scores"].float()}
        loss, parts = self.model.loss(batch, outputs)
        return loss.sum(), {name: part.item() for name, part in parts.items()}

    def pretrained(self) -> list[nn.Parameter]:
        body = self.model.model[0]
        return [*body.fine.parameters(), *body.middle.parameters()] if isinstance(body, Pyramid) else []


def on_resnet(architecture: Architecture, classes: int, channels: int, backbone: str) -> Net:
    """The small preset."""
    if architecture == "yolov8":
        model = DetectionModel(PUBLISHED["yolov8"], nc=classes, verbose=False)  # this also selects YOLOv8's own head
        head = Detect(classes, ch=WIDTHS)
        head.stride = torch.tensor(STRIDES, dtype=torch.float32)
        head.bias_init()
    else:
        model = RTDETRDetectionModel("yolov8n-rtdetr.yaml", nc=classes, verbose=False)
        head = RTDETRDecoder(classes, WIDTHS, hd=128, nq=50, nh=4, ndl=2, d_ffn=256, nd=20)
    layers = [Pyramid(load_resnet(backbone), channels, WIDTHS), *map(Index, range(len(STRIDES))), head]
    for index, (layer, source) in enumerate(zip(layers, (-1, 0, 0, 0, [1, 2, 3]), strict=True)):
        layer.i, layer.f = index, source  # how Ultralytics wires layers together
    model.model, model.save = nn.Sequential(*layers), [0, 1, 2, 3]
    return Net(model)


def as_published(architecture: Architecture, classes: int, channels: int, weights: Path | None) -> Net:
    """The paper preset, from scratch or from a file of Ultralytics' weights."""
    kind = DetectionModel if architecture == "yolov8" else RTDETRDetectionModel
    if weights is None:
        return Net(kind(PUBLISHED[architecture], ch=channels, nc=classes, verbose=False))
    if not weights.is_file():  # or Ultralytics would try to download it
        raise InputError(f"{weights} does not exist. Give --weights a file such as yolov8n.pt or rtdetr-l.pt.")
    try:
        source = load_checkpoint(weights)[0]
    except Exception as error:  # unpickling raises anything
        raise InputError(f"{weights} does not hold Ultralytics' weights: {str(error).splitlines()[0]}") from None
    head = source.model[-1]
    if type(head) is not (Detect if architecture == "yolov8" else RTDETRDecoder) or getattr(head, "one2one_cv2", None):
        raise InputError(f"{weights} is not a {architecture} detector. Check --architecture.")
    model = kind(source.yaml, ch=channels, nc=classes, verbose=False)
    model.load(source, verbose=False)
    return Net(model)
