"""From torch to a sealed ONNX file that is known to give torch's answers, and back."""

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
from models.card import CARD_KEY, SEAL_KEY, SEAL_LENGTH, Card, Sight, seal
from models.runtime import Model, ModelError

TOLERANCE = 1e-3  # of full scale: a quarter of an 8-bit grey level


@dataclass(frozen=True)
class Export:
    network: nn.Module
    inputs: dict[str, Floats]  # a real sample, in the order of the network's arguments
    free_axes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # those that may take any length
    sight: Sight | None = None


def save_checked(export: Export, card: Card, path: Path) -> None:
    """Write the file only if ONNX Runtime, loading it as the line will, agrees with torch."""
    network = export.network.cpu().to(memory_format=torch.contiguous_format).eval()
    content = _serialise(export, card)
    with replacing(path) as draft:
        draft.write_bytes(content)
        model = Model.load(draft, card.kind, "cpu")
        # A second, shorter sample shows up a size that the exporter has baked in.
        shorter = {name: _shortened(array, export.free_axes.get(name, ())) for name, array in export.inputs.items()}
        for inputs in (export.inputs, shorter) if export.free_axes else (export.inputs,):
            with torch.no_grad():
                expected = network(*map(torch.from_numpy, inputs.values())).numpy()
            if not (difference := np.abs(model.run(**inputs) - expected).max()) <= TOLERANCE:
                raise ModelError(
                    f"The exported model differs from torch by {difference:.2g}, so {path} was not written."
                )


def load_weights(network: nn.Module, path: Path) -> None:
    """Take up the weights of an export, to train further. Layers that were not exported stay as they are."""
    stored = {weight.name: onnx.numpy_helper.to_array(weight) for weight in onnx.load(path).graph.initializer}
    own = network.state_dict()
    network.load_state_dict({name: torch.tensor(stored[name]) if name in stored else own[name] for name in own})


def _shortened(array: Floats, axes: tuple[int, ...]) -> Floats:
    return np.ascontiguousarray(array[tuple(slice(-1 if axis in axes else None) for axis in range(array.ndim))])


def _serialise(export: Export, card: Card) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    free = [dict.fromkeys(export.free_axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in export.inputs]
    with warnings.catch_warnings(action="ignore"):  # the exporter's remarks on its own internals
        program = torch.onnx.export(
            export.network,
            tuple(map(torch.from_numpy, export.inputs.values())),
            input_names=list(export.inputs),
            dynamic_shapes=tuple(free) if export.free_axes else None,
            optimize=False,  # ONNX Runtime does that on loading, and the weights keep their names
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")  # stack traces, with the paths of this machine
    proto.metadata_props.add(key=CARD_KEY, value=card.model_dump_json())
    # Protocol buffers merge when joined, so the seal can come last and the file stays plain ONNX.
    trailer = onnx.ModelProto()
    trailer.metadata_props.add(key=SEAL_KEY, value="0" * SEAL_LENGTH)
    return seal(proto.SerializeToString() + trailer.SerializeToString())
