"""pyproject.toml against what the source imports."""

import ast
import subprocess
import sys
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from imaging.extras import EXTRAS
from tests.deploy.installs import PACKAGES, PROJECT, ROOT, applying


def names(lines):
    return {canonicalize_name(each.name) for each in applying(lines)}


def imported():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_is_declared_and_every_dependency_is_imported():
    holders = packages_distributions()
    modules = set(imported()) - {*sys.stdlib_module_names, *PACKAGES}
    optional = {module for extra in EXTRAS.values() for module in extra}
    used = {canonicalize_name(holders[module][0]) for module in modules - optional}
    assert used == names(PROJECT["dependencies"])


def test_the_messages_know_every_extra():
    declared = {extra: names(lines) for extra, lines in PROJECT["optional-dependencies"].items()}
    del declared["dev"], declared["gpu"]  # no command needs these
    assert {extra: set(packages.values()) for extra, packages in EXTRAS.items()} == declared


def test_every_declared_package_is_pinned_within_its_range():
    pins = (line.partition(";")[0].split("==") for line in (ROOT / "constraints.txt").read_text().splitlines())
    versions = {canonicalize_name(name): version for name, version in pins}
    for line in (*PROJECT["dependencies"], *(n for lines in PROJECT["optional-dependencies"].values() for n in lines)):
        wanted = Requirement(line)
        assert versions[canonicalize_name(wanted.name)] in wanted.specifier, line


def test_help_loads_nothing_heavy():
    script = "import sys, station.cli.main; print(*{'cv2', 'numba', 'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
