"""The HMI as a child process: whatever becomes of it, the line runs on."""

import os
import re
import shutil
import socket
import ssl
import subprocess

import psutil
import pytest

from station.control.codes import Command
from station.plc.registers import Reg
from tests.hmi.bench import until
from tests.hmi.tiny import run_tiny


def line_runs(station, requests=3):
    with station.plc() as plc:
        return all(plc.request(Command.SELECT)[Reg.VERDICT] == 5 for _ in range(requests))


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_line_outlives_the_hmi_and_the_hmi_does_not_outlive_the_controller(tmp_path):
    with run_tiny(tmp_path, users=False) as station:
        password = station.said(r'Sign in as "engineer" with the password (\S+)')[1]
        sign_in = {"name": "engineer", "password": password}
        assert station.api().post("/api/session", json=sign_in).json()["role"] == "engineer"
        first = station.hmi
        assert not [file for file in first.open_files() if file.path.endswith("station.lock")]
        assert station.modbus_port not in [link.laddr.port for link in first.net_connections()]

        first.suspend()
        assert line_runs(station, 400)  # more news than its pipe and its queue hold
        first.kill()
        assert line_runs(station)
        until(lambda: station.hmi not in (None, first) and station.answers())
        assert station.api().post("/api/session", json=sign_in).is_success
        assert station.log.read_text().count(password) == len(re.findall("Sign in as", station.log.read_text())) == 1
        assert not [
            file for file in station.data.rglob("*") if file.is_file() and password.encode() in file.read_bytes()
        ]

        second = station.hmi
        station.process.kill()
        until(lambda: gone(second))


def test_a_busy_port_does_not_stop_the_line_and_the_hmi_waits_at_low_priority(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        station = run_tiny(tmp_path, hmi={"port": port}, low_priority=True)
        try:
            station.said("The line runs, but the web interface cannot start yet.*choose another")
            assert line_runs(station)
            assert station.hmi.nice() >= min(19, os.nice(0) + 10)
            squatter.close()
            station.said(f"The web interface is at http://127.0.0.1:{port}/")
        finally:
            station.stop()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls(tmp_path):
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=cell"
    )
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    trusted = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with run_tiny(tmp_path, hmi={"tls": {"certificate": "cert.pem", "key": "key.pem"}}, trusted=trusted) as station:
        assert station.url.startswith("https://")
        operator = station.api("operator")
        assert all(cookie.secure for cookie in operator.cookies.jar)
        assert operator.post("/api/trigger").json()["verdict"] == "pass"
