import numpy as np

from drivers.protocols import Exposure
from imaging.files import write_image
from tests.drivers.bench import build
from tests.drivers.wires import soon


def test_files_are_served_in_the_order_of_a_file_browser_with_their_brackets(tmp_path):
    for grey, name in enumerate(["good", "IMG_2", "IMG_10", "IMG_10@-1,5 EV"]):
        write_image(tmp_path / f"{name}.png", np.full((8, 8), grey, np.uint8))
    camera = build(cameras={"top": {"driver": "folder", "path": str(tmp_path)}}).cameras["top"]
    assert [camera.grab(Exposure(ev=ev), soon())[0, 0] for ev in (0, 0, 0, -1.5, 0)] == [0, 1, 2, 3, 0]
