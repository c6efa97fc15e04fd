"""Finding defects as boxes. Running a model needs ONNX Runtime alone."""
