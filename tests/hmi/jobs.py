"""Work for a worker process, which must be able to import it."""

import time

from imaging.errors import InputError
from station.hmi.worker import report


def complain():
    raise InputError("That was a mistake.")


def linger():
    report(0.5, "half")
    time.sleep(600)
