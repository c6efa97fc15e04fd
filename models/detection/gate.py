"""Most tiles hold no defect. This rewrites a YOLO graph as it is loaded, so that they skip the branch that draws boxes.

That branch is 30% of YOLOv8n's time. The answer is the same, as boxes below the threshold were never read.
"""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

GATE_INPUT = "station.min_score"

# The few fields of ONNX's schema that are touched; protobuf carries the rest along. So the line needs no `onnx`.
_SCHEMA = {
    "Model": {"graph": (7, "Graph")},
    "Graph": {
        "node": (1, "Node*"),
        "name": (2, "string"),
        "initializer": (5, "Tensor*"),
        "input": (11, "Value*"),
        "output": (12, "Value*"),
        "value_info": (13, "Value*"),
    },
    "Node": {"input": (1, "string*"), "output": (2, "string*"), "op": (4, "string"), "attribute": (5, "Attribute*")},
    "Attribute": {"name": (1, "string"), "graph": (6, "Graph"), "type": (20, "int32")},
    "Tensor": {"dims": (1, "int64*"), "type": (2, "int32"), "floats": (4, "float*"), "name": (8, "string")},
    "Value": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor": (1, "TensorType")},
    "TensorType": {"element": (1, "int32")},
}
_FLOAT, _GRAPH = 1, 5


def gated(content: bytes) -> bytes:
    """With a further, optional input: where no score reaches it, the output is one number instead of the boxes.

    Any other kind of graph is left as it is.
    """
    try:
        model = _MODEL.FromString(content)
    except DecodeError:
        return content  # ONNX Runtime will say what is wrong
    graph = model.graph
    maker = {name: node for node in graph.node for name in node.output}
    last = maker.get(graph.output[0].name) if len(graph.output) == 1 else None
    if last is None or last.op != "Concat" or getattr(maker.get(scores := last.input[-1]), "op", "") != "Sigmoid":
        return content
    if graph.output[0].type.tensor.element != _FLOAT or any(node.op in ("If", "Loop") for node in graph.node):
        return content

    needed = {scores}
    for node in reversed(graph.node):  # nodes are stored in the order in which they run
        if needed.intersection(node.output):
            needed.update(node.input)
    answer, floats = last.output[0], {"tensor": {"element": _FLOAT}}
    last.output[0] = "station.boxes"
    choice = graph.node.add(op="If", input=["station.empty"], output=[answer])
    choice.attribute.add(name="then_branch", type=_GRAPH, graph=_branch("station.nothing")).graph.node.add(
        op="Identity", input=[GATE_INPUT], output=["station.nothing"]
    )
    boxes = choice.attribute.add(name="else_branch", type=_GRAPH, graph=_branch("station.boxes")).graph
    # ONNX Runtime lays a convolution out for speed only if its weights are in the same graph.
    _move(graph.initializer, boxes.initializer, [each.name not in needed for each in graph.initializer])
    _move(graph.node, boxes.node, [not needed.intersection(node.output) for node in graph.node[:-1]])
    graph.node.add(op="ReduceMax", input=[scores], output=["station.best"])
    graph.node.add(op="Less", input=["station.best", GATE_INPUT], output=["station.empty"])
    graph.initializer.add(name=GATE_INPUT, dims=[1], type=_FLOAT, floats=[0.0])
    graph.input.add(name=GATE_INPUT, type=floats)
    del graph.value_info[:], graph.output[:]
    graph.output.add(name=answer, type=floats)
    return bytes(model.SerializeToString())


def _branch(output: str) -> dict[str, Any]:
    return {"name": output, "output": [{"name": output, "type": {"tensor": {"element": _FLOAT}}}]}


def _move(source: Any, target: Any, chosen: list[bool]) -> None:
    indices = [index for index, move in enumerate(chosen) if move]
    target.extend(source[index] for index in indices)
    for index in reversed(indices):
        del source[index]


def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="station.proto", package="station")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for key, (number, kind) in fields.items():
            label, kind = "LABEL_REPEATED" if kind.endswith("*") else "LABEL_OPTIONAL", kind.rstrip("*")
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=key, number=number, label=label, **typed)
    return message_factory.GetMessages([file])["station.Model"]


_MODEL = _model_class()
