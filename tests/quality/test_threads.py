"""Holds the threader to its scores on the IRC development sets, through the command and with default settings."""

import gzip
import json
import runpy

import pytest

from hubbub.models.loading import load_encoder, load_nsp
from hubbub.settings import Settings
from hubbub.threader.weights import ranker_for
from hubbub.training.threads.cross_encoder import hard_triples
from hubbub.training.threads.labelled import read_chats
from hubbub.training.threads.variants import without_leading_nicks
from tests import needs
from tests.command import as_json_lines, hubbub, rows

pytestmark = pytest.mark.quality

ENGLISH, MULTILINGUAL = ["--lang", "en"], []
CONTEXT_MESSAGES = 100  # as in the table of methods


def events(*names):
    paths = [needs.shared(f"data/threads/{name}.jsonl.gz") for name in names]
    return [json.loads(line) for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]


def near_labels(chat):
    last = len(chat) - 1
    return [
        event for at, event in enumerate(chat) if "gold" in event or "gold" in chat[min(at + CONTEXT_MESSAGES, last)]
    ]


def threaded(chat, flags):
    unlabelled = [{name: value for name, value in event.items() if name != "gold"} for event in chat]
    return rows(hubbub("threads", "-", "--json", *flags, stdin=as_json_lines(unlabelled)).stdout)


@pytest.fixture(scope="module")
def score():
    return runpy.run_path(str(needs.shared("tools/score.py")))["score_threads"]


@pytest.fixture(scope="module")
def ubuntu():
    chat = events("ubuntu-dev")
    return chat, threaded(chat, ENGLISH)


def test_ubuntu(ubuntu, score):
    scores = score(*ubuntu)
    assert scores["one_to_one"] >= 86
    assert scores["exact_f"] >= 50
    assert scores["link_f"] >= 77


def test_cutting_the_input_short_changes_no_earlier_answer(ubuntu):
    chat, whole = ubuntu
    assert threaded(chat[:1111], ENGLISH) == whole[:1111]


@pytest.mark.parametrize(
    ("names", "flags", "least"),
    [
        (["other-channels-dev", "linux-dev"], ENGLISH, (79, 44)),
        (["ubuntu-dev"], MULTILINGUAL, (83, 47)),
        (["other-channels-dev", "linux-dev"], MULTILINGUAL, (76, 41)),
    ],
)
def test_other_channels_and_the_multilingual_default(names, flags, least, score):
    chat = events(*names)
    scores = score(chat, threaded(chat, flags))
    assert scores["one_to_one"] >= least[0]
    assert scores["exact_f"] >= least[1]


def test_ubuntu_without_leading_nicks(score):
    chats = read_chats(needs.shared("data/threads/ubuntu-dev.jsonl.gz"), Settings())
    texts = {item.message.id: item.message.text for chat in chats for item in without_leading_nicks(chat)}
    chat = [event | {"text": texts[event["id"]]} for event in near_labels(events("ubuntu-dev"))]
    assert score(chat, threaded(chat, ENGLISH))["one_to_one"] >= 75


def test_evaluate_agrees_with_the_reference_scorer_and_confidence_is_calibrated(score):
    chat = near_labels(events("ubuntu-dev"))
    ours = json.loads(hubbub("evaluate", "threads", "-", "--json", *ENGLISH, stdin=as_json_lines(chat)).stdout)
    reference = score(chat, threaded(chat, ENGLISH))
    for measure in ("one_to_one", "exact_f", "link_f"):
        assert ours[measure] == reference[measure]
    assert ours["calibration_error"] <= 4


def test_the_frozen_korean_chat():
    done = hubbub("evaluate", "threads", needs.ROOT / "benchmarks/data/korean-open-chat.jsonl", "--json")
    scores = json.loads(done.stdout)
    assert scores["one_to_one"] >= 52
    assert scores["exact_f"] >= 8


@pytest.mark.parametrize(("lang", "least"), [("en", 0.66), (None, 0.61)])
def test_the_shipped_cross_encoders_tell_a_parent_from_the_rankers_favourite_rival(lang, least):
    settings = Settings(lang=lang)
    encoder, scorer = load_encoder(settings), load_nsp(settings)
    chats = read_chats(needs.shared("data/threads/ubuntu-dev.jsonl.gz"), settings)
    triples = hard_triples(chats, ranker_for(encoder.name), encoder, seed=0)[::2]
    right = scorer.score([(triple.parent, triple.reply) for triple in triples])
    wrong = scorer.score([(triple.rival, triple.reply) for triple in triples])
    assert (right > wrong).mean() >= least
