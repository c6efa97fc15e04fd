"""What the rows work on at one size. Each thing is made when a row first asks for it, outside the timing."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.records import fill
from benchmarks.wide.bracket import Bracket
from imaging.badlight import BadLight
from imaging.clock import Deadline
from imaging.files import read_image, write_image
from imaging.geometry import Pose
from imaging.pixels import Image
from models.synthesis.output import write_set
from models.synthesis.rendering import Look, render
from recipes.folder import save_recipe
from recipes.schema import Recipe
from station.pipeline.frames import Shot
from station.records.times import now_us
from station.stress.damage import damage

ASPECT = 2448 / 2048
IMAGES, RECORDS = 40, 10_000
# By the feature that each one exercises: its id, and the scene that it is run on.
RECIPES = {
    "locate": (1, "good"),
    "recovery": (2, "glare"),
    "restoration": (3, "glare"),
    "fusion": (4, "glare"),
    "detection": (5, "good"),
    "classifier": (6, "good"),
    "gauges": (7, "good"),
}


@dataclass(eq=False)
class Inputs:
    """`times` multiplies the usual frame's area, or else the count that a row names."""

    folder: Path
    times: int
    usual_megapixels: float
    seed: int
    photos: Sequence[Path]
    usual: "Inputs | None" = None
    running: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def part(self) -> Bracket:
        width = 8 * round(math.sqrt(1e6 * self.times * self.usual_megapixels * ASPECT) / 8)
        return Bracket((width, 8 * round(width / ASPECT / 8)), self.seed, self.photos)

    @cached_property
    def placement(self) -> Pose:
        rng, (x, y) = np.random.default_rng(self.seed), self.part.whole.centre
        shift_x, shift_y = rng.uniform(-0.1, 0.1, 2) * self.part.size[0]
        return Pose(x + shift_x, y + shift_y, rng.uniform(-180, 180)).moved(-x, -y)

    @cached_property
    def reference(self) -> Image:
        return self.part.frame(Pose(0, 0), 0)

    @cached_property
    def good(self) -> Image:
        return self.part.frame(self.placement, 1)

    @cached_property
    def glare(self) -> dict[float, Image]:
        """The same part with a highlight on its socket, by exposure."""
        box, rng = self.part.socket, np.random.default_rng(self.seed)
        frames, _ = damage(self.good, self.placement.moved(*box.centre), box, BadLight.GLARE, True, rng)
        return {ev: frames.take(Shot(ev=ev), Deadline.never()).image for ev in (0, -2, 2)}

    def scene(self, name: str) -> Path:
        """A folder with one part's frames, uncompressed, as they come from a camera."""
        if not (folder := self.folder / name).exists():
            for ev, image in (self.glare if name == "glare" else {0: self.good}).items():
                write_image(folder / (f"part@{ev:+}ev.bmp" if ev else "part.bmp"), image)
        return folder

    def recipe(self, feature: str) -> Path:
        if not (folder := self.folder / "recipes" / feature).exists():
            table = {"format": 1, "id": RECIPES[feature][0], "name": feature, "deadline_s": 60}
            table |= self._keys(feature, folder)
            save_recipe(folder, Recipe.parse(table, feature), self.reference)
        return folder

    def _keys(self, feature: str, folder: Path) -> dict[str, Any]:
        if feature == "classifier":
            return {"inspect": {"models": [{"shipped": "classifier"}]}}
        if feature == "detection":
            folder.mkdir(parents=True)
            (folder / "model.onnx").hardlink_to(self.detector.with_suffix(".onnx"))
            return {"inspect": {"models": [{"file": "model.onnx"}]}}
        levels = [{"name": "bracket", "box": self.part.whole}, {"name": "socket", "box": self.part.socket}]
        if feature == "gauges":
            bore = {"name": "bore", "kind": "diameter", "unit": "px", "box": self.part.bore}
            left, right = (self.part.box(0.13 + side * 0.025, 0.02, 0.014, 0.03) for side in (-1, 1))
            width = {"name": "socket", "kind": "distance", "unit": "px", "box": left, "to": {"box": right}}
            tone = {"name": "tone", "kind": "brightness", "box": self.part.face, "min": 0.2}
            locate = {"levels": levels, "guides_robot": False}
            return {"reference": "reference.png", "locate": locate, "inspect": {"gauges": [bore, width, tone]}}
        if feature == "restoration":  # that step starts from a first level that was found
            levels[0] |= {"min_score": 0.4}
        recovery = {"restoration": {"steps": ["restore"]}, "fusion": {"always_fuse": True}}.get(feature, {})
        return {"reference": "reference.png", "locate": {"levels": levels, "recovery": recovery}}

    @cached_property
    def detector(self) -> Path:
        """YOLOv8n's weights, with its export beside them. They are random, and run as fast as trained ones."""
        if self.usual:
            return self.usual.detector
        from benchmarks import yolo

        weights = yolo.calibrated("yolov8n.yaml", self.folder / "yolov8n.pt", 640, share=0.0002)
        return yolo.export(weights, "yolov8n.onnx", imgsz=640).with_suffix(".pt")

    @cached_property
    def dataset(self) -> Path:
        """Rendered scratches in YOLO's format, with nothing to say that they are not photographs."""
        made = self.folder / "rendered"
        write_set(render(Look(), IMAGES * self.times, self.seed), made, "render")
        for kind, pattern in (("images", "*.png"), ("labels", "*.txt")):
            (folder := self.folder / "scratches" / kind).mkdir(parents=True)
            for number, path in enumerate(sorted((made / kind / "train").glob(pattern))):
                target = folder / f"plate{number}{path.suffix}"
                write_image(target, read_image(path)) if kind == "images" else path.rename(target)
        (folder.parent / "classes.txt").write_text("scratch\n")
        return folder.parent

    def records(self, name: str) -> Path:
        if not (data := self.folder / name).exists():
            fill(data, RECORDS * self.times, now_us())
        return data
