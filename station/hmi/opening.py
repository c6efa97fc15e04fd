"""Taking the port, and saying where the HMI is. This comes before the web libraries load, so it is prompt."""

import errno
import os
import socket
import ssl
import sys
import time
from collections.abc import Callable
from pathlib import Path

from imaging.errors import StationError
from station.hmi.users import FIRST_USER, Users
from station.link.settings import HmiSettings
from station.logs import output_is_kept

RETRY_S = 2.0
_ADVICE = {
    errno.EADDRINUSE: "Stop the program that has that port, or choose another (hmi.port, or --http-port).",
    errno.EACCES: "Ports under 1024 need privileges. Choose a higher one.",
    errno.EADDRNOTAVAIL: "Set hmi.host to one of this computer's own addresses.",
}


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # in one piece, as the controller writes there too
    sys.stderr.flush()


def listen(
    settings: HmiSettings, folder: Path, beat: Callable[[], None]
) -> tuple[socket.socket, ssl.SSLContext | None]:
    """Waits for as long as the port is taken or the certificate is bad, and says each trouble once."""
    said = ""
    while True:
        try:
            tls = _tls(settings, folder)
            return _bind(settings), tls
        except StationError as error:
            if str(error) != said:
                say(f"The line runs, but the web interface cannot start yet. {error}")
            said = str(error)
        beat()
        time.sleep(RETRY_S)


def _bind(settings: HmiSettings) -> socket.socket:
    family = socket.AF_INET6 if settings.host.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(settings.host), settings.port), family=family)
    except OSError as error:
        number = error.errno or 0
        advice = _ADVICE.get(number, "Check hmi.host and hmi.port.")
        raise StationError(f"{settings.host}:{settings.port}: {os.strerror(number)}. {advice}") from None


def _tls(settings: HmiSettings, folder: Path) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    certificate, key = folder / settings.tls.certificate, folder / settings.tls.key
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")  # without one, OpenSSL would ask at the terminal
    except OSError as error:
        why = "they must be a matching pair in PEM, with no passphrase" if isinstance(error, ssl.SSLError) else None
        raise StationError(f"Cannot use {certificate} and {key}: {why or error.strerror}.") from None
    return context


def announce(settings: HmiSettings, port: int, data: Path) -> None:
    host = settings.names[0] if settings.names and not settings.host.is_loopback else str(settings.host)
    place = f"[{host}]" if ":" in host else host
    lines = [f"The web interface is at {'https' if settings.tls else 'http'}://{place}:{port}/"]
    if not settings.host.is_loopback and not settings.tls:
        lines.append("It has no [hmi.tls], so passwords cross the network in clear.")
    try:
        if password := Users(data).add_first():
            if output_is_kept():
                lines.append(f"For a first password, run: station user reset {FIRST_USER} --data {data}")
            else:
                lines.append(f'Sign in as "{FIRST_USER}" with the password {password}')
                lines.append(
                    f"It is shown only this once. If it is lost: station user reset {FIRST_USER} --data {data}"
                )
    except StationError as error:
        lines.append(f"Nobody can sign in. {error}")
    say("\n" + "\n".join(lines) + "\n")
