"""Runs the real `hubbub` command, in a process of its own."""

import json
import os
import subprocess
import sys

from tests.needs import ROOT

HUBBUB = [sys.executable, "-m", "hubbub"]
CHAT_EN, CHAT_KO, QUERIES = (ROOT / "samples" / f"{name}.jsonl" for name in ("chat-en", "chat-ko", "queries"))


def hubbub(*arguments, stdin="", env=None, status=0):
    done = subprocess.run(
        [*HUBBUB, *arguments], input=stdin, env=os.environ | (env or {}), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(json_lines):
    return [json.loads(line) for line in json_lines.splitlines()]


def as_json_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)
