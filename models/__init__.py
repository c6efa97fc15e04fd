"""Neural networks: running them with ONNX Runtime, and training them."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports as it loads, before any call can stop it
