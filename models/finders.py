"""Loading any defect model: our detector or patch classifier, or a user's export from Ultralytics."""

from dataclasses import replace
from pathlib import Path

from models.defects import Finder
from models.detection import Detector, Network, Tiling
from models.detection.exports import sealed_network, ultralytics_network
from models.runtime import Model, ModelError, Provider, is_ours, open_session, read_model


def load_finder(
    path: Path, provider: Provider = "auto", threads: int = 1, tiling: Tiling | None = None, scale: float | None = None
) -> Finder:
    """Checked and warm. `tiling` is for detectors. `scale` resizes images first, in place of the card's figure."""
    content = read_model(path)
    if not is_ours(content):
        network = ultralytics_network(*open_session(content, str(path), provider, threads), str(path))
        return _detector(network, threads, tiling, scale)
    model = Model.load(path, None, provider, threads)
    if model.card.kind == "classifier":
        from models.classifier import PatchClassifier

        return PatchClassifier(model, scale)
    if model.card.kind != "detector":
        raise ModelError(f"{path} is a {model.card.kind} model, which finds no defects. Give a detector or classifier.")
    return _detector(sealed_network(model.session, model.provider, model.card, str(path)), threads, tiling, scale)


def _detector(network: Network, threads: int, tiling: Tiling | None, scale: float | None) -> Detector:
    if scale is not None:
        network = replace(network, scale=scale, fit=None)
    return Detector(network, tiling or Tiling(), threads)
