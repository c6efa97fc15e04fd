"""A bright plate with a bore, a slot and dark spots, known exactly, and a real ONNX detector that finds the spots."""

import numpy as np
import onnx
import tomlkit
from onnx import TensorProto, helper, numpy_helper

from imaging.badlight import expose
from imaging.clock import Deadline
from imaging.files import write_image
from imaging.geometry import Pose
from station.pipeline.cycle import run_cycle
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from tests.station.matching.pictures import block, light

SIZE, HOME, CENTRE = (384, 352), Pose(189.5, 169.5), (196.0, 178.0)
LOCATE = {"levels": [{"name": "plate", "box": [80, 90, 220, 160]}], "recovery": {"steps": []}, "guides_robot": False}
MODEL = {"file": "spots.onnx"}
FACE = {"name": "face", "box": [100, 110, 180, 120]}
BORE = {"name": "bore", "kind": "diameter", "box": [120, 150, 40, 40], "unit": "px", "min": 39.5, "max": 40.5}


def disc(radius, tone, at=(0, 0)):
    return lambda u, v: tone * (0.5 - 0.5 * np.tanh((np.hypot(u - at[0], v - at[1]) - radius) / 1.1))


def plate(pose=HOME, spots=(), bore_px=40.0, ev=0.0, seed=0):
    """Each spot is (u, v, tone): black is a pit, and white a chip."""
    marks = [block(100, 70, 70), disc(bore_px / 2, -60, (-50, 0)), block(8, 30, -60, (70, -20))]
    marks += [disc(4, tone - 160, (u, v)) for u, v, tone in spots]
    return expose(light(SIZE, *((mark, pose) for mark in marks)), np.random.default_rng(seed), ev)


def turned(pose, stage_deg):
    x, y = Pose(*CENTRE, stage_deg).to_image(pose.x - CENTRE[0], pose.y - CENTRE[1])
    return Pose(x, y, pose.angle_deg + stage_deg)


def write_model(path):
    """In the layout of an Ultralytics export: a box of 10 px on each darkest and each brightest spot."""
    side, stride = 384, 2
    x, y = np.meshgrid(*[np.arange(side // stride) * stride + 0.5] * 2)
    boxes = np.stack([x, y, np.full_like(x, 10), np.full_like(x, 10)]).reshape(1, 4, -1)
    bell = np.exp(-0.5 * (np.arange(-3, 4) / 1.5) ** 2)
    kernel = np.outer(bell, bell) / bell.sum() ** 2 / 3 * np.ones((3, 1, 1))
    constants = {"kernels": 8 * np.stack([-kernel, kernel]), "limits": np.array([8 * 0.16, -8 * 0.8]), "boxes": boxes}
    nodes = [
        helper.make_node("Pad", ["images", "rim"], ["padded"], mode="edge"),
        helper.make_node("Conv", ["padded", "kernels", "limits"], ["logits"], strides=[stride] * 2),
        helper.make_node("Sigmoid", ["logits"], ["scores"]),
        helper.make_node("MaxPool", ["scores"], ["tops"], kernel_shape=[7, 7], pads=[3] * 4),
        helper.make_node("Equal", ["scores", "tops"], ["best"]),
        helper.make_node("Cast", ["best"], ["kept"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["scores", "kept"], ["peaks"]),
        helper.make_node("Reshape", ["peaks", "shape"], ["rows"]),
        helper.make_node("Concat", ["boxes", "rows"], ["output0"], axis=1),
    ]
    tensors = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()]
    tensors += [numpy_helper.from_array(np.array([1, 2, -1]), "shape")]
    tensors += [numpy_helper.from_array(np.array([0, 0, 3, 3] * 2), "rim")]
    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, side, side])
    output = helper.make_tensor_value_info("output0", TensorProto.FLOAT, [1, 6, x.size])
    graph = helper.make_graph(nodes, "spots", [images], [output], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"names": "{0: 'pit', 1: 'chip'}", "imgsz": f"[{side}, {side}]", "task": "detect"})
    onnx.save(model, path)
    return path


def write_recipe(folder, inspect=None, **keys):
    write_image(folder / "reference.png", plate(seed=77))
    write_model(folder / MODEL["file"])
    table = {"format": 1, "id": 2, "name": "plate", "reference": "reference.png", "deadline_s": 60, **keys}
    table["inspect"] = {"models": [{**MODEL, "min_score": 0.5}], **(inspect or {})}
    (folder / "recipe.toml").write_text(tomlkit.dumps({key: value for key, value in table.items() if value}))
    return folder


def make_job(folder, inspect=None, calibration=None, **keys):
    return Job.load(write_recipe(folder, inspect, **keys), calibration)


def held(main, **views):
    return HeldFrames({Shot(name): Frame(image) for name, image in {"main": main, **views}.items()})


def cycle(job, main, **views):
    return run_cycle(job, held(main, **views), Deadline.never())
