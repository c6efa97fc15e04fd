"""Where numba keeps the kernels that it has compiled."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Call it before numba loads. It tries the package's folder, then the user's cache, and raises with neither."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (it never raises)
    if "NUMBA_CACHE_DIR" in os.environ or _can_write(Path(__file__).parent) or _can_write(Path(user_cache)):
        return
    # A fresh, private folder: numba unpickles what it finds, so a name that another user could guess would be unsafe.
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="station-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    print("Kernels are compiled at each start until NUMBA_CACHE_DIR names a folder to keep them in.", file=sys.stderr)


def _can_write(folder: Path) -> bool:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.access(each, os.F_OK))
    return os.access(nearest, os.W_OK)
