"""From torch to a sealed ONNX file that is known to give torch's answers, and back."""

import io
import logging
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from imaging.files import replacing
from imaging.pixels import Floats
from models.card import Card, Sight
from models.runtime import Model, ModelError
from models.sealing import sealed

TOLERANCE = 1e-3  # of full scale, a quarter of an 8-bit grey level; or of a value beyond that, such as a coordinate


@dataclass(frozen=True)
class Export:
    network: nn.Module
    inputs: dict[str, Floats]  # a real sample, in the order of the network's arguments
    free_axes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # those that may take any length
    sight: Sight | None = None
    stride: int = 1  # a free length is a multiple of this
    unordered: bool = False  # the output's rows come in any order, which near ties can change
    traced: bool = False  # ten times quicker than torch.export, but the weights lose their names


def save_checked(export: Export, card: Card, path: Path) -> None:
    """Write the file only if ONNX Runtime, loading it as the line will, agrees with torch."""
    network = export.network.cpu().to(memory_format=torch.contiguous_format).eval()
    content = _serialise(export, card)
    with replacing(path) as draft:
        draft.write_bytes(content)
        model = Model.load(draft, card.kind, "cpu")
        # A second, shorter sample shows up a size that the exporter has baked in.
        shorter = {name: _shortened(export, name) for name in export.inputs}
        for inputs in (export.inputs, shorter) if export.free_axes else (export.inputs,):
            with torch.no_grad():
                expected = network(*map(torch.from_numpy, inputs.values())).numpy()
            actual = model.run(**inputs)
            if export.unordered:
                actual, expected = np.sort(actual, axis=-2), np.sort(expected, axis=-2)
            difference = (np.abs(actual - expected) / np.maximum(np.abs(expected), 1)).max()
            if not difference <= TOLERANCE:
                raise ModelError(
                    f"The exported model differs from torch by {difference:.2g}, so {path} was not written."
                )


def load_weights(network: nn.Module, path: Path) -> None:
    """Take up the weights of an export, to train further. Layers that were not exported stay as they are."""
    stored = {weight.name: onnx.numpy_helper.to_array(weight) for weight in onnx.load(path).graph.initializer}
    own = network.state_dict()
    network.load_state_dict({name: torch.tensor(stored[name]) if name in stored else own[name] for name in own})


def _shortened(export: Export, name: str) -> Floats:
    array, axes = export.inputs[name], export.free_axes.get(name, ())
    kept = tuple(slice(-export.stride if axis in axes else None) for axis in range(array.ndim))
    return np.ascontiguousarray(array[kept])


def _convert(export: Export) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    sample, names = tuple(map(torch.from_numpy, export.inputs.values())), list(export.inputs)
    if export.traced:
        axes = {name: {axis: f"{name}_{axis}" for axis in free} for name, free in export.free_axes.items()}
        file = io.BytesIO()
        torch.onnx.export(export.network, sample, file, input_names=names, dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type]
        return onnx.load_from_string(file.getvalue())
    free = tuple(dict.fromkeys(export.free_axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in names)
    program = torch.onnx.export(
        export.network,
        sample,
        input_names=names,
        dynamic_shapes=free if export.free_axes else None,
        optimize=False,  # ONNX Runtime does that on loading, and the weights keep their names
        verbose=False,
    )
    assert program is not None
    return program.model_proto


def _serialise(export: Export, card: Card) -> bytes:
    with warnings.catch_warnings(action="ignore"):  # the exporter's remarks on its own internals
        proto = _convert(export)
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")  # stack traces, with the paths of this machine
    return sealed(proto, card)
