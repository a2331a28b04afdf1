"""The wheel that pip builds from the source, installed away from the checkout."""

import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy
import pytest
from packaging.requirements import Requirement

from tests.packaging.tools import CHECKOUT, conversation, pinned, replayed, run

SOURCES = {"edgeturn": Path("edgeturn"), "models/weights": Path("edgeturn/weights")}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in *SOURCES, "csrc":
        shutil.copytree(
            CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.so")
        )
    for file in "LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "setup.py":
        shutil.copy(CHECKOUT / file, source)
    return source


@pytest.fixture(scope="module")
def wheel(source):
    run(sys.executable, "-m", "build", source)  # by way of the source archive
    return next(source.glob("dist/*-abi3-*.whl"))


def test_it_holds_every_module_and_weight(source, wheel):
    expected = {
        str(package / path.relative_to(source / folder))
        for folder, package in SOURCES.items()
        for path in (source / folder).rglob("*.*")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


def test_it_replays_as_the_checkout_does(wheel, tmp_path):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", "--no-deps", wheel)
    # Lends it the dependencies. The hook that finds the checkout is not run from such a folder.
    site = next(venv.glob("lib/*/site-packages"))
    (site / "dependencies.pth").write_text(str(Path(numpy.__file__).parents[1]))
    where = run(venv / "bin/python", "-Ic", "import edgeturn.weights as w; print(w.__file__)")
    assert where.startswith(str(site))

    file = conversation(tmp_path)
    events = replayed([venv / "bin/edgeturn"], file, "none", cwd=tmp_path, env={})
    assert events[-1]["event_type"] == "commit"
    assert events == replayed([sys.executable, "-m", "edgeturn"], file, "none")


def test_the_deb_carries_what_the_project_needs():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for needed in map(Requirement, project["dependencies"] + extras["monitor"]):
        from_debian = f"python3-{needed.name} " in (CHECKOUT / "packaging/deb/control").read_text()
        assert from_debian or pinned()[needed.name] in needed.specifier


def test_the_deb_names_the_licence_of_each_library():
    notice = (CHECKOUT / "packaging/deb/copyright").read_text()
    assert [name for name in pinned() if f"\n{name} " not in notice] == []
