import gzip
import json
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.threads import catd, density, recipe, time_gap
from benchmarks.threads.__main__ import main
from benchmarks.threads.cache import Remembered
from benchmarks.threads.corpus import TRACKS, Corpus
from benchmarks.threads.running import measure, online, search, under_true_history
from hubbub.threader.recipe import NSP_THREADS, Mix, Recipe, open_threads
from hubbub.training.threads.labelled import Labelled
from tests.threader.chats import message


def said(id, author, text, minute, thread="t", **fields):
    return Labelled(message(str(id), author, text, minute, **fields), thread)


def interleaved(seed, pairs=6):
    """Two conversations at a time, which only their words tell apart; each message has a new speaker."""
    random, chat = Random(seed), []
    for pair in range(pairs):
        topics = random.sample(["wifi", "printer", "kernel", "sound"], 2)
        for topic in random.sample(topics * 5, 10):
            at = len(chat)
            text = f"{topic} {topic} {topic} word{random.randrange(99)}"
            chat.append(said(at, f"p{at}", text, pair * 300 + at / 10, f"{topic}{pair}", room=str(seed)))
    return chat


def threads(found):
    return [thread for _, thread in found]


class Words:
    name = "made/up"

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return np.array([message("", "", text).vector for text in texts], dtype=np.float32)


class Follows:
    def __init__(self, probability):
        self.probability, self.seen = probability, []

    def score(self, pairs):
        self.seen += pairs
        return np.array([self.probability(*pair) for pair in pairs], dtype=np.float32)


def test_the_gap_rules_follow_the_room_or_the_speaker():
    chat = [
        said(at, *line) for at, line in enumerate([("a", "one", 0), ("b", "two", 2), ("a", "six", 3), ("a", "ten", 9)])
    ]
    assert threads(online(time_gap.TimeGap(3))([chat])) == ["0", "0", "0", "3"]
    assert threads(online(time_gap.TimeGap(3, per_speaker=True))([chat])) == ["0", "1", "0", "3"]


def test_tuning_finds_the_gap_between_threads():
    minutes = [0, 3, 6, 11, 14]
    chat = [said(at, "a", "some words", minute, "late" if minute > 6 else "early") for at, minute in enumerate(minutes)]
    assert time_gap.tune([chat]).settings == {"gap_minutes": 3}


def test_search_closes_in_on_the_best_point():
    best = search(lambda point: -abs(point["x"] - 3) - abs(point["n"] - 2), {"x": (0.01, 100)}, {"n": (1, 2, 3)}, 150)
    assert best == {"x": pytest.approx(3, abs=0.1), "n": 2}


@pytest.mark.parametrize(
    "tune",
    [
        lambda chats: density.tune_dbscan(chats, trials=60),
        lambda chats: density.tune_dbscan(chats, with_pca=True, trials=60),
        lambda chats: density.tune_optics(chats, trials=60),
    ],
    ids=["dbscan", "pca", "optics"],
)
def test_density_methods_part_topics_and_leave_system_lines_alone(tune):
    chat = interleaved(2)
    chat[3:3] = [said(name, "", "x has joined", 0.3, name, kind="system", room="2") for name in ("in", "out")]
    found = tune([interleaved(1)]).run([chat])
    assert measure(found)[0] > 85 > 60 > measure(time_gap.tune([chat]).run([chat]))[0]
    assert [threads(found).count(thread) for thread in threads(found)[3:5]] == [1, 1]


@pytest.fixture(scope="module")
def lessons():
    return catd.lessons_from([interleaved(seed) for seed in range(12)])


@pytest.mark.parametrize("variant", ["flow", "match", "combine"])
def test_catd_learns_to_follow_a_topic_without_looking_ahead(lessons, variant):
    run = online(catd.Catd(lessons.reader, catd.train(lessons, variant, epochs=7)))
    chat = interleaved(99)
    found = run([chat])
    assert measure(found)[0] > 85
    assert run([chat[:25]]) == found[:25]


def test_a_catd_window_holds_each_threads_last_messages_and_their_codes(lessons):
    chat = [said(at, "ann", "my wifi drops", 0, "wifi") for at in range(8)]
    chat += [said(8, "bob", "how to merge files", 4, "pdf"), said(9, "bob", "ann: try a cable", 4, "wifi")]
    seen = []
    under_true_history([chat], lambda history, new, parent: seen.append((*lessons.reader.window(history, new), parent)))
    window, last, parent = seen[-1]
    assert (last, parent) == ([8, 7], 7)
    assert window.codes[:3, :, 0].tolist() == [[0, 0, 0, 0, 0, 2], [1] * 6, [0] * 6]
    assert window.codes[:2, -1, 1:].tolist() == [[1, 1, 1], [4, 2, 2]]


def test_the_recipe_skips_only_the_questions_that_cannot_matter():
    mix = Mix(context_messages=2, nsp=0.5, recency=0.3, threshold=0.9)
    nsp = Follows(lambda earlier, later: Random(earlier + later).random())
    encoder, chosen, expected = Words(), [], []
    placer, reference = Recipe(nsp, encoder, mix), Recipe(nsp, Words(), mix)

    def observe(history, new, parent):
        if candidates := open_threads(history, new, mix.context_messages):
            scores = mix.before_nsp(*reference.terms(history, new, candidates))
            best, index = max(
                (scores[at] + mix.nsp * nsp.probability(candidates[at].text, new.text), candidates[at].last_index)
                for at in np.argsort(-scores, kind="stable")[:NSP_THREADS]
            )
            expected.append(index if best > mix.threshold else None)
            chosen.append(placer.place(history, new, 0.5, False).parent)

    under_true_history([interleaved(3)], observe)
    assert chosen == expected
    assert None in chosen
    assert 0 < len(nsp.seen) < 2 * len(chosen)
    assert len(encoder.seen) <= 2 * len(chosen)


def test_the_recipe_leaves_filler_out_of_what_bert_reads():
    nsp = Follows(lambda earlier, later: 1)
    lines = [("a", "anyone for lunch?"), ("b", "ㅋㅋ"), ("c", "oh, where to?")]
    chat = [said(at, *line, at) for at, line in enumerate(lines)]
    assert threads(online(Recipe(nsp, Words(), Mix(nsp=2, threshold=1.5)))([chat])) == ["0", "0", "0"]
    assert nsp.seen == [("anyone for lunch?", "oh, where to?")]


def test_tuning_the_recipe_trusts_bert_where_only_bert_knows():
    random = Random(0)
    topics = [random.choice("xy") for _ in range(60)]
    chat = [said(at, f"p{at}", f"word{at}{topic}", at, topic) for at, topic in enumerate(topics)]
    nsp = Follows(lambda earlier, later: earlier[-1] == later[-1])
    mix, about = recipe.best_mix([chat], nsp, Words(), warm_up=0)
    assert about["right_with_bert"] > about["right_without_bert"] + 15
    assert measure(online(Recipe(nsp, Words(), mix))([chat]))[0] > 90


def test_remembered_vectors_are_the_same_and_are_not_computed_again(tmp_path):
    first, model = Remembered(Words(), tmp_path), Words()
    vectors = first.encode(["one two", "three", "one two"])
    first.save()
    assert np.array_equal(Remembered(model, tmp_path).encode(["three", "one two", "four"])[:2], vectors[1:])
    assert model.seen == ["four"]


@pytest.fixture
def data_folder(tmp_path):
    """In training the threads are 10 minutes apart; in the other files, 4."""
    for name in ("ubuntu-train", "ubuntu-dev", "other-channels-dev", "linux-dev"):
        minutes = [0, 5, 15, 20] if name == "ubuntu-train" else [0, 1, 5, 6]
        events = [
            {"room": f"{name}{room}", "author": "ann", "text": "ann: hello", "ts": 1.7e9 + 60 * minute}
            | {"gold": {"thread": at // 2}}
            for room in range(3)
            for at, minute in enumerate(minutes)
        ]
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, events)).encode()))
    return tmp_path


def test_tuning_and_training_share_no_room_and_the_nickless_track_has_no_nicks(data_folder):
    nickless, english = (Corpus(data_folder, data_folder, TRACKS[name]) for name in ("nickless", "english"))
    rooms = [[chat[0].message.room[-1] for chat in part] for part in (nickless.tuning, nickless.training())]
    assert rooms == [["0"], ["1", "2"]]
    assert [corpus.tuning[0][0].message.text for corpus in (nickless, english)] == ["hello", "ann: hello"]


def test_the_command_tunes_on_the_training_file_and_keeps_earlier_rows(data_folder):
    def table(method):
        flags = ["--cache", str(data_folder / "cache"), "--track", "english", "--only", method]
        return CliRunner().invoke(main, [str(data_folder), *flags], catch_exceptions=False).stdout

    table("gap")
    printed = table("speaker-gap")
    assert "| Time gap | 50.0 / 0.0 | 50.0 / 0.0 |  |  |" in printed
    assert "| Time gap per speaker |" in printed
    assert '- gap, english: {"gap_minutes": 5}' in printed


def test_the_command_names_a_missing_file(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path), "--cache", str(tmp_path), "--only", "gap"])
    assert result.exit_code == 1
    assert "ubuntu-train.jsonl.gz" in result.stderr
