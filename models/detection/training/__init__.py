"""Training detectors, with the heads and losses of Ultralytics. Needs the `train` extra."""
