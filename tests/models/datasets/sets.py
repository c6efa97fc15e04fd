"""Small data sets, saved in each format as its tools save it."""

import json
import zlib

import cv2
import numpy as np

from imaging.files import write_image
from models.datasets import load_dataset

WIDTH, HEIGHT = 80, 50
NAMES = ("dent", "scratch")
DENT, SCRATCH = ("dent", (8, 10, 16, 20)), ("scratch", (40, 5, 32, 10))


def grain(seed, size=(WIDTH, HEIGHT)):
    noise = np.random.default_rng(zlib.crc32(str(seed).encode())).normal(0, 1, size[::-1])
    return np.clip(120 + 90 * cv2.GaussianBlur(noise, (0, 0), 1.5), 0, 255).astype(np.uint8)


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def photo(path):
    """Another picture for every path."""
    write_image(path, grain(path))


def corners(box):
    x, y, width, height = box
    return [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]


def yolo(path, marks):
    rows = (
        (NAMES.index(label), (x + width / 2) / WIDTH, (y + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT)
        for label, (x, y, width, height) in marks
    )
    save(path, "".join(" ".join(map(str, row)) + "\n" for row in rows))


def voc(path, marks, size=(WIDTH, HEIGHT)):
    objects = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox></object>"
        for label, (x, y, width, height) in marks
    )
    save(path, f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{objects}</annotation>")


def labelme(path, marks):
    shapes = [{"label": label, "points": corners(box), "shape_type": "polygon"} for label, box in marks]
    save(path, json.dumps({"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}))


def coco(path, marks_by_name):
    images = [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(marks_by_name)]
    annotations = [
        {"image_id": number, "category_id": 7 + NAMES.index(label), "bbox": box, "segmentation": []}
        for number, marks in enumerate(marks_by_name.values())
        for label, box in marks
    ]
    categories = [{"id": 7 + number, "name": name} for number, name in enumerate(NAMES)]
    save(path, json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def mask(path, marks, indexed=False):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for label, (x, y, width, height) in marks:
        pixels[y : y + height, x : x + width] = 1 + NAMES.index(label) if indexed else 255
    write_image(path, pixels)


def labelled(root, marks_by_name):
    """JPEG images, each with its VOC file beside it, or none for None."""
    for name, marks in marks_by_name.items():
        photo(root / f"{name}.jpg")
        if marks is not None:
            voc(root / f"{name}.xml", marks)
    return root


def load(root, **options):
    return load_dataset([root], **options)


def marks_of(dataset):
    return {
        sample.path.stem: sorted((mark.label, tuple(round(side, 3) for side in mark.box)) for mark in sample.marks)
        for sample in dataset.samples
    }


def faults(dataset):
    return sorted((problem.kind, problem.path.name) for problem in dataset.problems)
