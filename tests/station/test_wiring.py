import pytest

from imaging.errors import InputError
from station.wiring import Wiring


def wired(camera, host):
    robot = {"profile": "universal_robots", "host": host}
    return Wiring.parse({"format": 1, "cameras": {"top": camera}, "robot": robot}, "station.toml")


@pytest.mark.parametrize("camera", [{"driver": "sim"}, {"driver": "folder", "path": "photos"}])
def test_a_pretend_camera_guides_no_robot_on_the_network(camera):
    for host in ("192.168.0.40", "127.0.0.1.example"):
        with pytest.raises(InputError, match=f'camera "top" shows no real part.*{host}'):
            wired(camera, host)
    assert wired(camera, "127.0.0.1").robot.host == "127.0.0.1"


def test_a_real_camera_may():
    assert wired({"driver": "genicam", "serial": "DA1234567"}, "192.168.0.40").robot.host == "192.168.0.40"
