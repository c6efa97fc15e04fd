import cv2
import numpy as np
import pytest

from imaging.files import write_image


@pytest.fixture(scope="module")
def blots(tmp_path_factory):
    """A YOLO folder of grey plates. Two in three have a white bar or a black square."""
    folder, rng = tmp_path_factory.mktemp("板"), np.random.default_rng(0)
    (folder / "labels").mkdir()
    (folder / "classes.txt").write_text("bar\nsquare\n")
    for index in range(45):
        image, line = rng.normal(128, 4, (96, 128)).astype(np.uint8), ""
        if (kind := index % 3) < 2:
            width, height = ((56, 18), (28, 28))[kind]
            x, y = int(rng.integers(128 - width)), int(rng.integers(96 - height))
            cv2.rectangle(image, (x, y, width, height), (250, 5)[kind], -1)
            line = f"{kind} {(x + width / 2) / 128} {(y + height / 2) / 96} {width / 128} {height / 96}\n"
        write_image(folder / "images" / f"plate{index}.png", image)
        (folder / "labels" / f"plate{index}.txt").write_text(line)
    return folder
