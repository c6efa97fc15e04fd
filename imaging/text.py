"""Reading a file that a person named, up to a size. `what` says what it should be, as in "a calibration"."""

from pathlib import Path

from imaging.errors import InputError


def read_bytes(path: Path, most_mb: int, what: str) -> bytes:
    try:
        if path.stat().st_size > most_mb * 2**20:
            raise InputError(f"{path} is over {most_mb} MB, too large for {what}.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, most_mb: int, what: str) -> str:
    """UTF-8, with or without a byte-order mark. Every line ends in \\n."""
    try:
        text = read_bytes(path, most_mb, what).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
