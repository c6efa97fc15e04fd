import re
from pathlib import Path

import numpy as np
import pytest

from drivers.protocols import Exposure, Fault
from drivers.wiring import Devices, DeviceWiring
from imaging.errors import InputError
from imaging.files import write_image
from tests.drivers.bench import build, fails
from tests.drivers.wires import soon

DOCS = Path(__file__).parents[2] / "docs"
OPT = '[lights.dome]\ndriver = "opt"\nport = "COM3"\n'
PYLON = 'driver = "pylon"\nserial = 4012\ndevice_class = "BaslerCamEmu"\n'


def load(folder, text):
    (folder / "station.toml").write_text(f"format = 1\n{text}", encoding="utf-8")
    return DeviceWiring.load(folder / "station.toml")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OPT.replace('"opt"', '"otp"'), r'lights.dome: there is no driver "otp". Did you mean "opt".*ccs, gardasoft'),
        (OPT + "chanel = 2", r'lights.dome.chanel: unknown key. Did you mean "channel"'),
        (OPT + "channel = 0", r"lights.dome.channel: .*greater than or equal to 1"),
        (OPT + "level = 255", r"lights.dome.level: .*less than or equal to 1"),
        (OPT.replace('"COM3"', "3"), "lights.dome: needs a serial port"),
        (OPT + 'host = "127.0.0.1"', "port is a TCP port's number"),
        (OPT + OPT.replace("dome", "ring"), "lights.dome and lights.ring have the same channel"),
        (OPT + '[stage]\ndriver = "zaber"\nport = "COM3"', "share COM3 at different speeds"),
        ('[lights]\ndriver = "opt"', r"must be a table of its own, such as \[cameras.top\]"),
        ('[stage]\nport = "COM3"', "stage: needs a line driver = .*ell14, leadshine, sim, zaber"),
        ('[stage]\ndriver = "sim"\ntravel_deg = [90, 0]', "smaller angle first"),
        (f"[cameras.a]\n{PYLON}[cameras.b]\n{PYLON}", "cameras.a and cameras.b have the same serial, 4012"),
        ('[cameras.a]\ndriver = "pylon"\nserial = "1"', "cameras.a.device_class: is missing"),
        (f"[cameras.a]\n{PYLON}region = [0, 0, 0, 9]", r"cameras.a.region\[3\]"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=f"station.toml: .*{message}"):
        load(tmp_path, text)


def test_drivers_bring_their_own_defaults(tmp_path):
    wiring = load(
        tmp_path, '[lights.a]\ndriver = " Gardasoft"\nhost = "127.0.0.1"\n[stage]\ndriver = "ELL14"\nport = "x"'
    )
    assert (wiring.lights["a"].place, wiring.stage.baud, wiring.stage.travel_deg) == ("127.0.0.1:30313", 9600, (0, 360))


def test_a_real_station_never_makes_up_a_simulated_device():
    with pytest.raises(InputError, match="simulated"):
        build(lights={"dome": {"driver": "sim"}})


def test_a_folder_camera_finds_its_files_beside_the_wiring_and_serves_their_brackets(tmp_path):
    for name, grey in {"p1.png": 10, "p1@-2ev.png": 3, "p1@side.png": 99, "p2.BMP": 20}.items():
        write_image(tmp_path / "图像" / name, np.full((4, 4), grey, np.uint8))
    (tmp_path / "图像" / "Thumbs.db").touch()
    wiring = load(tmp_path, '[cameras.top]\ndriver = "folder"\npath = "图像"')
    camera = Devices.build(wiring).cameras["top"]
    assert wiring.imitated and not wiring.simulated
    assert [camera.grab(Exposure(ev=ev), soon())[0, 0] for ev in (0, -2, 0)] == [10, 3, 20]
    with fails(Fault.REFUSED, r"no image p2@-2ev"):
        camera.grab(Exposure(ev=-2), soon())
    (tmp_path / "图像" / "p1.png").write_text("not an image")
    with fails(Fault.BAD_FRAME, "p1.png"):
        camera.grab(Exposure(), soon())


def test_the_manuals_examples_load(tmp_path):
    for text in blocks("wiring.md", "toml"):
        assert load(tmp_path, text.removeprefix("format = 1")).tables


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install_driver(target):
        info = tmp_path / "acme-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[station.lights]\nacme = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install_driver


def test_the_manuals_driver_works_through_its_entry_point(tmp_path, install):
    from tests.drivers.light.fakes import Controller
    from tests.drivers.wires import Tcp

    class Acme(Controller):
        request = re.compile(rb".*?\n")

        def answer(self, frame):
            return b"OK\n"

    (tmp_path / "acme_light.py").write_text(blocks("writing-a-driver.md", "python")[0])
    install("acme_light:AcmeSettings")
    with Tcp(Acme()) as wire:
        light = build(lights={"dome": {"driver": "acme", "channel": 2, "timeout_s": 20, **wire.table}}).lights["dome"]
        light.open(soon())
        light.set_level(0.5, soon())
        light.close()
    assert wire.requests == [b"PING\n", b"SET 2 500\n", b"SET 2 0\n"]


@pytest.mark.parametrize(
    ("target", "message"), [("no_such_module:A", "does not load"), ("os:getcwd", "not a subclass")]
)
def test_a_broken_plug_in_is_named_and_harms_no_other_driver(tmp_path, install, target, message):
    install(target)
    assert load(tmp_path, OPT).lights
    with pytest.raises(InputError, match=f'driver "acme" .*{message}'):
        load(tmp_path, OPT.replace("opt", "acme"))
