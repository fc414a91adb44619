import json
import re
import shlex
import subprocess
import sys

import pytest

from hubbub.events.codecs import decode_event
from hubbub.settings import Settings
from tests.command import hubbub
from tests.events.test_schemas import MODELS
from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def examples(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"Example"}))
def test_every_event_has_a_valid_example(name):
    section = page("events.md").partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    assert examples(section, "json")
    for example in examples(section, "json"):
        assert json.loads(example).keys() <= decode_event(MODELS[name], example.encode()).model_fields_set


@pytest.mark.parametrize("example", examples(page("python.md"), "python"), ids=lambda code: code.split("\n")[2][:30])
def test_python_examples_run(example, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(example, {})


@pytest.mark.parametrize("command", "".join(examples(page("cli.md"), "sh")).splitlines())
def test_command_examples_run(command, tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    assert hubbub(*shlex.split(command)[1:]).stdout


def test_the_clusters_walkthrough_runs(tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    *_, exported = (
        hubbub(*shlex.split(line)[1:]).stdout for line in examples(page("clusters.md"), "sh")[0].splitlines()
    )
    assert "    - find my phone\n" in exported


def test_the_settings_page_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_settings_docs.py", tmp_path / "page"], check=True)
    assert (tmp_path / "page").read_text(encoding="utf-8") == page("settings.md"), "run `make generate`"
    assert all(f"`HUBBUB_{name.upper()}`" in page("settings.md") for name in Settings.model_fields)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
