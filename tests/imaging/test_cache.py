import os
import shutil
import stat
from pathlib import Path

from imaging import cache


def test_with_nowhere_to_write_kernels_get_a_private_folder(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {})
    cache.ensure_kernel_cache()
    assert os.environ == {}

    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)  # root could write anywhere
    cache.ensure_kernel_cache()
    folder = Path(os.environ["NUMBA_CACHE_DIR"])
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and "NUMBA_CACHE_DIR" in capsys.readouterr().err
    shutil.rmtree(folder)
