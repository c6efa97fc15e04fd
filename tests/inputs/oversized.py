"""Inputs past each limit. Run as a program, it reads them all under a memory cap, and prints how each ended."""

import json
import os
import resource
import struct
import sys
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import psutil
import tifffile

from calibration import Calibration
from calibration.table import read_points
from imaging.errors import InputError
from imaging.files import read_image, write_image
from models.datasets import load_dataset
from recipes.schema import Recipe
from recipes.snapshot import import_recipe

CAP_MB = 256  # beyond what the imports take
GREY = np.zeros((8, 8), np.uint8)
RECIPE = 'format = 1\nid = 1\nname = "a"\nreference = "a.png"\n[[locate.levels]]\nname = "a"\nbox = [0, 0, 9, 9]\n'
POINTS = "x_px,y_px,x_mm,y_mm\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def text(content):
    return lambda path: path.write_text(content)


def holes(megabytes):
    """It takes no room on the disk."""

    def write(path):
        write_image(path, GREY) if path.suffix == ".png" else path.touch()
        os.truncate(path, megabytes * 2**20 + 1)

    return write


def claiming(width, height):
    """A small file whose header states that size."""

    def write(path):
        write_image(path, GREY)
        data = bytearray(path.read_bytes())
        if path.suffix == ".png":
            data[16:24] = struct.pack(">II", width, height)
            data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        else:
            at = data.index(b"\xff\xc0") + 5
            data[at : at + 4] = struct.pack(">HH", height, width)
        path.write_bytes(data)

    return write


def tiff_claiming(*tags):
    def write(path):
        tifffile.imwrite(path, GREY, tile=(16, 16), compression="zlib")
        with tifffile.TiffFile(path, mode="r+b") as file:
            for tag in tags:
                file.pages[0].tags[tag].overwrite(60_000)

    return write


def long_comment(path):
    comment = PIL.PngImagePlugin.PngInfo()
    comment.add_text("note", " " * 17 * 2**20, zip=True)
    PIL.Image.fromarray(GREY).save(path, pnginfo=comment)


def archive(files=1, stated_bytes=0, listed=1):
    """Its index states that size for each file, and is repeated `listed` times."""

    def write(path):
        with zipfile.ZipFile(path, "w") as packed:
            for number in range(files):
                packed.writestr(str(number), "")
                packed.filelist[-1].file_size = stated_bytes
        data = path.read_bytes()
        size, start = struct.unpack("<II", data[-10:-2])
        if listed > 1:
            end = data[-22:-10] + struct.pack("<IIH", size * listed, start, 0)
            path.write_bytes(data[:start] + data[start : start + size] * listed + end)

    return write


def unpacked(path):
    import_recipe(path, path.with_name("new"))


def labels(path):
    write_image(path.with_name("a.png"), GREY)
    load_dataset([path.parent])


CASES = {  # the file's name, how it is written and read, and what the refusal says
    "PNG of 10 gigapixels": ("a.png", claiming(100_000, 100_000), read_image, "160 megapixels"),
    "PNG just over": ("a.png", claiming(16_000, 10_001), read_image, "160 megapixels"),
    "PNG of one long row": ("a.png", claiming(100_000_000, 1), read_image, "px a side"),
    "PNG with a huge comment": ("a.png", long_comment, read_image, "damaged"),
    "PNG of too many bytes": ("a.png", holes(1300), read_image, "over 1300 MB"),
    "JPEG": ("a.jpg", claiming(60_000, 60_000), read_image, "160 megapixels"),
    "TIFF": ("a.tif", tiff_claiming("ImageWidth", "ImageLength"), read_image, "160 megapixels"),
    "TIFF of huge tiles": ("a.tif", tiff_claiming("TileWidth", "TileLength"), read_image, "160 megapixels"),
    "settings": ("r.toml", holes(1), Recipe.load, "over 1 MB"),
    "dotted key": ("r.toml", text("a." * 400_000 + "a = 1"), Recipe.load, "nested too deeply"),
    "quoted key": ("r.toml", text("[" + '\'a\' . "\\"".' * 80_000 + "a]"), Recipe.load, "nested too deeply"),
    "nested lists": ("r.toml", text("a = " + "[" * 900_000), Recipe.load, "nested too deeply"),
    "long number": ("r.toml", text("id = " + "9" * 900_000), Recipe.load, "not valid TOML"),
    "long key": ("r.toml", text("a" * 900_000 + " = 1"), Recipe.load, "unknown key"),
    "long list": ("r.toml", text(RECIPE + f"ignore = [{'[1,1,1,1],' * 300}]"), Recipe.load, "at most 256"),
    "many mistakes": ("r.toml", text(RECIPE + f"[locate.recovery]\nsteps = [{'1,' * 9000}]"), Recipe.load, "steps"),
    "calibration": ("c.json", holes(8), Calibration.load, "over 8 MB"),
    "nested calibration": ("c.json", text("[" * 8_000_000), Calibration.load, "damaged"),
    "table": ("p.csv", holes(2), read_points, "over 2 MB"),
    "rows": ("p.csv", text(POINTS + "1,2,3,4\n" * 250_000), read_points, "more than 2000"),
    "columns": ("p.csv", text("a," * 1_000_000), read_points, "not a CSV table"),
    "YOLO": ("a.txt", holes(4), labels, "over 4 MB"),
    "VOC": ("a.xml", holes(4), labels, "over 4 MB"),
    "entities": ("a.xml", text(f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><a>&e12;</a>'), labels, "DOCTYPE"),
    "LabelMe": ("a.json", holes(200), labels, "over 200 MB"),
    "nested LabelMe": ("a.json", text('{"shapes":' * 900_000), labels, "nested too deeply"),
    "COCO": ("set.json", holes(1000), labels, "over 1000 MB"),
    "nested COCO": ("set.json", text("[" * 9_000_000), labels, "nested too deeply"),
    "classes": ("classes.txt", holes(4), labels, "over 4 MB"),
    "parts": ("parts.csv", holes(200), labels, "over 200 MB"),
    "YAML": ("data.yaml", text("names: [" + "a," * 600_000 + "]"), labels, "over 1 MB"),
    "aliases": ("data.yaml", text(ALIASES + "names: [a]\ntrain: *a12"), labels, "16 aliases"),
    "nested YAML": ("data.yaml", text("names: " + "[" * 900_000), labels, "nested too deeply"),
    "members": ("a.zip", archive(files=1001), unpacked, "in 1000 files"),
    "a million members": ("a.zip", archive(listed=1_000_000), unpacked, "too many files"),
    "unpacked size": ("a.zip", archive(files=3, stated_bytes=2 * 10**9), unpacked, "The limit is 4 GB"),
}


def outcome(read, path):
    began_s = time.process_time()
    try:
        read(path)
        message = "It was accepted."
    except InputError as error:
        message = str(error)
    except Exception as error:
        message = f"It crashed with a {type(error).__name__}."
    path.unlink()
    return message, time.process_time() - began_s


if __name__ == "__main__":
    paths = {name: Path(sys.argv[1], str(number), case[0]) for number, (name, case) in enumerate(CASES.items())}
    for name, path in paths.items():
        path.parent.mkdir()
        CASES[name][1](path)
    cap = psutil.Process().memory_info().vms + CAP_MB * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    print(json.dumps({name: outcome(CASES[name][2], path) for name, path in paths.items()}))
