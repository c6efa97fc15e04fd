"""Loading any defect model: our detector or patch classifier, or a user's export from Ultralytics."""

import hashlib
from dataclasses import replace
from pathlib import Path

from models.defects import Finder
from models.detection import Detector, Tiling
from models.detection.exports import sealed_network, ultralytics_network
from models.detection.gate import gated
from models.runtime import Model, ModelError, Provider, gpu_present, is_ours, open_session, read_model


def load_finder(
    path: Path, provider: Provider = "auto", threads: int = 1, tiling: Tiling | None = None, scale: float | None = None
) -> Finder:
    """Checked and warm. `tiling` is for detectors. `scale` resizes images first, in place of the model's own rule."""
    return open_finder(read_model(path), path, provider, threads, tiling, scale)


def open_finder(
    content: bytes,
    path: Path,
    provider: Provider = "auto",
    threads: int = 1,
    tiling: Tiling | None = None,
    scale: float | None = None,
) -> Finder:
    """The same from the file's bytes. Messages call it `path`."""
    if content.startswith(b"PK"):
        raise ModelError(
            f"{path} is a torch checkpoint, not ONNX. Make that with `yolo export model={path} format=onnx`."
        )
    on_cpu = provider == "cpu" or not gpu_present()
    runs_as = gated(content) if on_cpu else content  # a GPU would have to stop, and wait for the choice
    if is_ours(content):
        model = Model.from_bytes(content, path, None, provider, threads, runs_as)
        if model.card.kind == "classifier":
            from models.classifier import PatchClassifier

            return PatchClassifier(model, scale)
        if model.card.kind != "detector":
            raise ModelError(f"{path} is a {model.card.kind} model. Give a detector or a classifier.")
        network = sealed_network(model.session, model.provider, model.card, str(path))
    else:
        network = ultralytics_network(*open_session(runs_as, str(path), provider, threads), str(path))
    tiling = tiling or Tiling()
    if scale is not None:
        network = replace(network, scale=scale)
        tiling = replace(tiling, mode="tiles") if network.fit else tiling  # to fit the picture would undo the scale
    return Detector(network, tiling, threads)


def describe_export(path: Path, provider: Provider = "auto") -> dict[str, object] | None:
    """What `station model` shows of a user's export, in place of a card. None for a model that has a card."""
    content = read_model(path)
    if is_ours(content):
        return None
    session, running = open_session(content, str(path), provider, 1)
    network, about = ultralytics_network(session, running, str(path)), session.get_modelmeta().custom_metadata_map
    return {
        "model": str(path),
        "provider": running,
        "sha256": hashlib.sha256(content).hexdigest(),
        "kind": "detector",
        "labels": list(network.labels),
        "size": list(network.fit or ()),
        "free_sizes": network.size is None,
        "channels": network.channels,
        **{key: about[key] for key in ("description", "version", "date", "args", "license", "int8") if key in about},
    }
