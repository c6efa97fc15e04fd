"""The files in deploy/, the starter's wiring, and the offline bundle's installer."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from xml.etree import ElementTree

import pytest

from deploy import bundle
from drivers.wiring import Devices
from station import watchdog
from station.starter import TEMPLATE
from station.wiring import Wiring
from tests.deploy.installs import ROOT

DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "systemd/station.service").read_text()


@pytest.mark.parametrize(("name", "size"), [("lcm-feeding", (5472, 3648)), ("metal-inspection", (4024, 3036))])
def test_the_papers_cells_load_and_have_real_devices(name, size):
    wiring = Wiring.load(DEPLOY / "wiring" / f"{name}.toml")
    assert not wiring.imitated and wiring.cameras["top"].region[2:] == size
    assert len(list(Devices.build(wiring))) == len(wiring.tables)


def test_every_group_of_the_starters_comments_can_be_switched_in():
    text, drivers = TEMPLATE.read_text(), set()
    groups = list(re.finditer(r"(?m)(?:^# (?:\w+ = |\[).*\n)+", text))
    for group in groups:
        before = text[: group.start()]
        if "driver" in group[0]:
            before = "".join(before.rsplit('driver = "sim"', 1))
        if "[robot]" in group[0]:  # it needs a real camera
            before = re.sub(r'(?m)^driver = "sim"', 'driver = "genicam"\nserial = "DA1234567"', before, count=1)
        switched = before + re.sub(r"(?m)^# ", "", group[0]) + text[group.end() :]
        drivers |= {table.driver for table in Wiring.parse(tomllib.loads(switched), "").tables.values()}
    assert len(groups) == 9 and drivers == {"sim", "genicam", "pylon", "folder", "opt", "gardasoft", "leadshine"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_has_no_complaint_about_the_unit(tmp_path):
    (unit := tmp_path / "station.service").write_text(UNIT.replace("/opt/station/bin/station", "/bin/true"))
    assert (
        "station.service"
        not in subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True).stderr
    )


def test_the_service_managers_leave_the_station_time_to_stop_itself():
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)", UNIT))
    windows = ElementTree.parse(DEPLOY / "windows/station-service.xml")
    assert float(unit["WatchdogSec"]) > watchdog.HUNG_S + watchdog.STOP_S
    assert min(float(unit["TimeoutStopSec"]), float(windows.findtext("stoptimeout").split()[0])) > watchdog.STOP_S
    assert "--service" in unit["ExecStart"] and "--service" in windows.findtext("arguments")


@pytest.fixture
def toy_bundle(tmp_path):
    """Of one tiny wheel, as the real ones would need the network."""
    (wheels := tmp_path / "U 盘" / "wheels").mkdir(parents=True)
    with zipfile.ZipFile(wheels / "toy_part-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("toy_part.py", "")
        wheel.writestr("toy_part-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy-part\nVersion: 1.0\n")
        wheel.writestr("toy_part-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("toy_part-1.0.dist-info/RECORD", "")
    bundle.describe(wheels.parent)
    return wheels.parent


def install_from(folder, into):
    return subprocess.run([sys.executable, folder / "install.py", into], capture_output=True, text=True)


def test_a_bundle_installs_with_no_index(toy_bundle, tmp_path):
    done = install_from(toy_bundle, tmp_path / "station")
    assert done.returncode == 0 and list((tmp_path / "station").rglob("toy_part.py")), done.stderr
    assert (toy_bundle / "deploy/systemd/station.service").read_text() == UNIT


def test_a_bundle_refuses_a_folder_in_use_and_another_python(toy_bundle, tmp_path):
    assert "holds other files" in install_from(toy_bundle, tmp_path).stderr
    (toy_bundle / "target.json").write_text(json.dumps(bundle.TARGET | {"python": "3.9"}))
    assert "is for Python 3.9" in install_from(toy_bundle, tmp_path / "station").stderr
    assert not (tmp_path / "station").exists()
