"""Import this before Ultralytics. It then reports nothing, installs nothing, and leaves the process as it found it."""

import importlib
import os

import cv2
import numpy as np
import PIL.Image
import torch

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))  # or it asks for one thread

_open_image, _opencv_threads = PIL.Image.open, cv2.getNumThreads()
with np.printoptions():
    importlib.import_module("ultralytics")
PIL.Image.open = _open_image  # its own tries to install a codec for any damaged file
cv2.setNumThreads(_opencv_threads)
