import gzip
import json
import os
import re
import signal
import subprocess

import pytest

from hubbub.cli import thread_view
from hubbub.embedded import ChatPipeline
from hubbub.formats.jsonl import read_batches
from hubbub.settings import Settings
from tests.command import CHAT_EN, CHAT_KO, HUBBUB, as_json_lines, hubbub, rows
from tests.needs import ROOT

LINES = CHAT_EN.read_text(encoding="utf-8").splitlines(keepends=True)
HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b1m\r\u202e\u2028[red]b[/red] :smile:"
ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028]")


def threads(*arguments, **options):
    return hubbub("threads", "--lang", "en", *arguments, **options)


@pytest.fixture(scope="module")
def clean():
    return threads(CHAT_EN, "--json").stdout


@pytest.fixture
def live():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*HUBBUB, "threads", "-", "--lang", "en", "--json"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
        bufsize=0,
        **pipes,
    ) as process:
        yield process
        process.kill()


def answer(process, line):
    process.stdin.write(line.encode())
    return process.stdout.readline().decode()


def test_every_message_gets_a_result_in_input_order(clean):
    assert [(row["id"], row["text"]) for row in rows(clean)] == [(m["id"], m["text"]) for m in map(json.loads, LINES)]
    assert 1 < len({row["thread_id"] for row in rows(clean)}) < len(LINES) / 2


def test_a_gzipped_windows_file_gives_the_same(clean, tmp_path):
    (tmp_path / "chat").write_bytes(gzip.compress("\r\n".join(LINES).encode("utf-8-sig")))
    assert threads(tmp_path / "chat", "--json").stdout == clean


def test_bad_lines_are_named_and_change_nothing_else(clean):
    bad = ["{oops\n", '{"room": "office", "text": "hi"}\n', "x" * 600_000 + "\n"]
    bad.append(as_json_lines([{"id": "nope", "room": "office", "author": "tom", "text": "hi", "op": "edit"}]))
    done = threads("-", "--json", stdin="".join(LINES[:3] + bad + LINES[3:]), status=3)
    assert done.stdout == clean
    for report in ["line 4: not JSON", 'line 5: "author" is missing', "line 6: over the size limit", "line 7: "]:
        assert report in done.stderr
    assert "Refused 4 of 34 lines" in done.stderr


def test_a_repeat_is_left_out_with_a_warning(clean):
    done = threads("-", "--json", stdin="".join(LINES + LINES[:1]))
    assert (done.stdout, done.stderr) == (
        clean,
        "stdin: warning: records left out because their id had come before: 1\n",
    )


def test_sensitivity_splits_threads():
    low, high = (rows(threads(CHAT_EN, "--json", "--sensitivity", level).stdout) for level in ("0", "1"))
    assert len({row["thread_id"] for row in low}) < len({row["thread_id"] for row in high})


def test_a_ranker_for_another_encoder_is_refused():
    ranker = ROOT / "services/hubbub/models/weights/ranker-multilingual.safetensors"
    assert "was trained for the encoder" in threads(CHAT_EN, "--ranker", ranker, status=1).stderr


def test_a_live_pipe_is_answered_line_by_line_and_ctrl_c_is_quiet(live, clean):
    assert [answer(live, line) for line in LINES[:3]] == clean.splitlines(keepends=True)[:3]
    live.send_signal(signal.SIGINT)
    assert (live.wait(), live.stderr.read()) == (130, b"")


@pytest.mark.parametrize("view", ["--json", "--grouped", "--timeline"])
def test_a_closed_pipe_is_quiet(view, clean):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*HUBBUB, "threads", CHAT_EN, "--lang", "en", view], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("view", ["--json", "--grouped", "--timeline"])
def test_control_codes_stay_text(view):
    message = {"room": HOSTILE, "author": HOSTILE, "text": HOSTILE}
    done = threads("-", view, stdin=as_json_lines([message, message | {"meta": {HOSTILE: []}}]), status=3)
    assert not ACTIVE.search(done.stdout + done.stderr)
    assert "[red]b[/red] :smile:" in done.stdout
    if view == "--json":
        assert rows(done.stdout)[0]["text"] == HOSTILE


def test_threads_have_numbers_as_well_as_colours():
    shown = hubbub("threads", CHAT_KO, env={"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "200"}).stdout
    plain = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert plain != shown
    assert "Thread 1 " in plain
    assert "Thread 2 " in plain
    assert all(message["text"] in plain for message in rows(CHAT_KO.read_text(encoding="utf-8")))


def test_the_grouped_view_applies_edits_and_deletes():
    changes = [{"id": "1", "op": "edit", "text": "is prod failing?"}, {"id": "2", "op": "delete"}]
    stdin = "".join(LINES[:2]) + as_json_lines({"room": "office", "author": "maya"} | change for change in changes)
    shown = threads("-", "--grouped", stdin=stdin).stdout
    assert all(words in shown for words in ("is prod failing? (edited)", "(deleted)", "2 messages in"))
    assert not re.search("staging|ramen", shown)


def test_a_long_chat_is_printed_in_parts_with_every_message_once(monkeypatch, capsys):
    monkeypatch.setattr(thread_view, "_MAX_HELD_MESSAGES", 10)
    (batch,) = read_batches(CHAT_EN, 1000)
    thread_view.show_grouped(ChatPipeline(Settings(lang="en")).process(batch))
    shown = capsys.readouterr().out
    assert ", continued" in shown
    assert [shown.count(f"  {json.loads(line)['text']}\n") for line in LINES] == [1] * len(LINES)
