"""Installs Hubbub as users do, outside the checkout and with no extras. The git install is of the last commit."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.command import CHAT_EN, CHAT_KO, QUERIES, rows
from tests.needs import ROOT, missing, program

UV = Path(sys.executable).with_name("uv")
PINNED = ["--constraint", ROOT / "constraints.txt"]


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done


def install_wheel(folder, python):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)  # by way of the sdist
    run(UV, "pip", "install", "--python", python, *PINNED, *folder.glob("*.whl"), cwd=folder)


def install_from_git(folder, python):
    program("git")
    if not (ROOT / ".git").exists():
        missing("this copy of Hubbub is not a git checkout")
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-compile", *PINNED, f"git+{ROOT.as_uri()}", cwd=folder)


@pytest.fixture(scope="module", params=[install_wheel, install_from_git], ids=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    request.param(folder, folder / "venv/bin/python")
    return lambda name, *arguments, **options: run(folder / "venv/bin" / name, *arguments, cwd=folder, **options)


def test_it_stands_alone_without_pytorch(installed):
    assert "site-packages" in installed("python", "-c", "import hubbub; print(hubbub.__file__)").stdout
    assert "No module named 'torch'" in installed("python", "-c", "import torch", status=1).stderr


@pytest.mark.parametrize("arguments", [[CHAT_EN, "--lang", "en"], [CHAT_KO]], ids=["english", "multilingual"])
def test_threads(installed, arguments):
    results = rows(installed("hubbub", "threads", "--json", *arguments).stdout)
    assert len(results) == 30
    assert 1 < len({result["thread_id"] for result in results}) < 30


def test_skills_with_a_model_compiled_by_this_install(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_MODEL_CACHE", str(tmp_path))
    assert "New skill" in installed("hubbub", "skills", QUERIES, "--lang", "en").stdout


def test_a_missing_extra_is_named(installed):
    assert "pip install '.[kafka]'" in installed("hubbub", "run", "ingest", status=1).stderr


def test_every_dependency_is_pinned_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    # As in `make pins`. The benchmarks' peers are left out, since their bounds would hold Hubbub's own libraries back.
    groups = [*project["project"]["optional-dependencies"].values(), project["dependency-groups"]["dev"]]
    pins = dict(line.split()[0].split("==") for line in (ROOT / "constraints.txt").read_text().splitlines())
    for wanted in map(Requirement, sum(groups, project["project"]["dependencies"])):
        assert wanted.name in pins, "run `make pins`"
        assert pins[wanted.name] in wanted.specifier, "run `make pins`"
