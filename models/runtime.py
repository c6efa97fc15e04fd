"""Running ONNX models. Whatever can be wrong with a model or a GPU is found on loading, never in mid-cycle."""

import contextlib
import ctypes
import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from imaging.errors import StationError
from imaging.pixels import Floats
from models.card import CARD_KEY, FORMAT, SEAL_KEY, Card, Kind, seal

Provider = Literal["auto", "cpu", "cuda", "tensorrt"]

SHIPPED = Path(__file__).parent / "weights"
MAX_MODEL_MB = 1024
_ONNX_NAMES = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
# "auto" leaves TensorRT out, because it builds an engine for minutes when a model is loaded.
_CHAINS = {"cpu": ["cpu"], "auto": ["cuda", "cpu"], "cuda": ["cuda", "cpu"], "tensorrt": ["tensorrt", "cuda", "cpu"]}


class ModelError(StationError):
    """A model that cannot be run as asked."""


@dataclass(frozen=True)
class Model:
    card: Card
    provider: str  # the one that really runs
    sha256: str
    session: Any

    @classmethod
    def load(cls, path: Path, kind: Kind | None, provider: Provider = "auto", threads: int = 1) -> Self:
        """Check and warm up a model that `station train` wrote. With no `kind`, any is taken."""
        return cls.from_bytes(read_model(path), path, kind, provider, threads)

    @classmethod
    def from_bytes(
        cls,
        content: bytes,
        path: Path,
        kind: Kind | None,
        provider: Provider,
        threads: int,
        runs_as: bytes | None = None,
    ) -> Self:
        """`runs_as` is the same network, rewritten for speed."""
        if seal(content) != content:
            raise ModelError(f"{path} is damaged, or was not written by `station train`. Copy or train it again.")
        session, running = open_session(runs_as or content, str(path), provider, threads)
        card = _card(session.get_modelmeta().custom_metadata_map.get(CARD_KEY, ""), path)
        if kind and card.kind != kind:
            raise ModelError(
                f"{path} is a {card.kind} model, not a {kind} model. Make one with `station train {kind}`."
            )
        model = cls(card, running, hashlib.sha256(content).hexdigest(), session)
        for _ in range(2):  # the first run picks kernels, and the second plans memory
            model.run(**{name: np.full(shape, 0.5, np.float32) for name, shape in card.inputs.items()})
        return model

    def run(self, **inputs: Floats) -> Floats:
        """The network's first output. It may be called from several threads, and releases the GIL."""
        return run_session(self.session, inputs, f"The {self.card.kind} model", self.provider)


def is_ours(content: bytes) -> bool:
    """Whether `station train` wrote it, even if it has been damaged since."""
    return CARD_KEY.encode() in content or SEAL_KEY.encode() in content


def run_session(session: Any, inputs: dict[str, Any], name: str, provider: str) -> Floats:
    try:
        output: Floats = session.run(None, inputs)[0].astype(np.float32, copy=False)
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise ModelError(f"{name} failed on {provider}: {error}") from error
    if not np.isfinite(output).all():
        raise ModelError(f"{name} gave values that are not numbers. Train it again.")
    return output


def open_session(content: bytes, name: str, provider: Provider, threads: int) -> tuple[Any, str]:
    """A session for any ONNX file, and the provider that runs it."""
    import onnxruntime

    if provider in ("auto", "cpu"):
        chain = _CHAINS[provider if provider == "auto" and gpu_present() else "cpu"]
    elif gpu_present():
        chain = _CHAINS[provider]
    else:
        raise ModelError(
            f'The provider "{provider}" needs an NVIDIA GPU and its driver, and none was found. Use "cpu".'
        )
    if "cuda" in chain:
        with contextlib.redirect_stdout(sys.stderr):  # its advice must not land among a command's rows
            onnxruntime.preload_dlls()  # CUDA and cuDNN from pip are on no search path
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would starve Modbus
    options.log_severity_level = 4
    built_in = [_ONNX_NAMES[link] for link in chain if _ONNX_NAMES[link] in onnxruntime.get_available_providers()]
    try:
        session = onnxruntime.InferenceSession(content, options, built_in, enable_fallback=False)
    except Exception as error:
        raise ModelError(f'ONNX Runtime cannot load {name} with the provider "{chain[0]}": {error}') from error
    # ONNX Runtime drops a provider whose libraries are missing, and carries on with the next.
    running = next(link for link in chain if _ONNX_NAMES[link] in session.get_providers())
    if provider not in ("auto", running):
        raise ModelError(
            f'The provider "{provider}" did not start, and {name} would run on {running}. '
            f'Install the libraries that onnxruntime-gpu {onnxruntime.__version__} needs for it, or use "{running}".'
        )
    return session, running


def gpu_present() -> bool:
    """Ask the driver: ONNX Runtime's GPU build lists CUDA on every machine."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def read_model(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_MB * 2**20:
            raise ModelError(f"{path} is over {MAX_MODEL_MB} MB, too large for a model. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None


def _card(text: str, path: Path) -> Card:
    try:
        if (version := json.loads(text)["format"]) > FORMAT:
            raise ModelError(f"{path} has model format {version}; this station reads up to {FORMAT}. Upgrade it.")
        return Card.model_validate_json(text)
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{path} has no card that this station can read. Train it again.") from None
