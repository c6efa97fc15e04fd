import os
import shutil
from pathlib import Path

import filelock
import pytest
from playwright.sync_api import sync_playwright

from tests.hmi import bench


@pytest.fixture(scope="session")
def commissioned(tmp_path_factory):
    """Made once, for all of xdist's workers. STATION_TEST_DATA names a place where it outlasts the run."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = Path(os.environ.get("STATION_TEST_DATA", shared / "commissioned"))
    with filelock.FileLock(f"{folder}.lock"):
        if not folder.exists():
            bench.commission(folder)
    return folder


@pytest.fixture(scope="module")
def demo(commissioned, tmp_path_factory):
    data = shutil.copytree(commissioned, tmp_path_factory.mktemp("demo") / "data")
    with bench.run_demo(data, "--seed", 1) as running:
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()


@pytest.fixture(scope="module")  # its event loop must be gone before any other module's asyncio.run
def chromium():
    if not Path(bench.CHROMIUM).exists():
        pytest.skip("needs Debian's chromium")
    with sync_playwright() as playwright:
        browser = bench.launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, demo):
    browsers = bench.Browsers(chromium, demo)
    yield browsers
    browsers.close()
