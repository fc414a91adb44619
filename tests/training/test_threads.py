import json
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from hubbub.errors import HubbubError
from hubbub.models.catalog import pair_base
from hubbub.models.hub import fetch
from hubbub.models.loading import load_nsp
from hubbub.settings import Settings
from hubbub.threader.ranker import Ranker
from hubbub.threader.stage import Threader
from hubbub.threader.weights import ENGLISH, RankerWeights
from hubbub.training.threads.cross_encoder import CrossEncoderPlan, Triple, train_cross_encoder
from hubbub.training.threads.examples import Collector
from hubbub.training.threads.fitting import logits_of
from hubbub.training.threads.labelled import Labelled, read_chats, thread_chats
from hubbub.training.threads.scores import exact_f, one_to_one
from hubbub.training.threads.variants import variants, without_leading_nicks
from tests.command import CHAT_EN, as_json_lines, hubbub, rows
from tests.threader.chats import message

ITEMS = ["lamp", "kettle", "bicycle", "sofa", "guitar", "tent", "drill", "mirror", "rug", "camera"]


def market(rounds=70):
    """A community with a habit that IRC does not teach: a bid is for the first of three offers, not the last."""
    random, events = Random(0), []
    for turn in range(rounds):
        people = random.sample(range(40), 4)
        for at, person in enumerate(people):
            name, first = f"m{turn}-{at}", f"m{turn}-0"
            text = f"I bid {random.randint(3, 90)} euros" if at == 3 else f"Selling a {random.choice(ITEMS)}, any bids?"
            event = {"id": name, "room": "market", "author": f"p{person}", "text": text, "ts": 1.7e9 + 60 * len(events)}
            parent = first if at == 3 else name
            events.append(event | {"gold": {"thread": parent, "parents": [parent]}})
    return events


def with_replies(events):
    return [event | {"reply_to": event["gold"]["parents"][0]} if "bid " in event["text"] else event for event in events]


def evaluated(events, *flags):
    done = hubbub("evaluate", "threads", "-", "--json", "--lang", "en", *flags, stdin=as_json_lines(events))
    return json.loads(done.stdout)


def test_adapting_learns_a_communitys_habit_and_still_starts_threads(tmp_path):
    out = tmp_path / "ours.safetensors"
    done = hubbub("train", "threads", "-", "--lang", "en", "--out", out, stdin=as_json_lines(with_replies(market())))
    before, after = (float(line.split()[1].rstrip("%")) for line in done.stdout.splitlines()[1:3])
    assert before < 50
    assert after > 90
    assert "Wrote the adapted ranker" in done.stdout
    assert evaluated(market(20), "--ranker", out)["link_f"] > evaluated(market(20))["link_f"] + 10

    refused = hubbub("threads", CHAT_EN, "--ranker", out, status=1)
    assert "use the same --lang" in refused.stderr


def test_adapting_keeps_the_shipped_ranker_where_it_is_as_good(tmp_path):
    events = []
    for turn in range(60):
        common = {"room": "r", "ts": 1.7e9 + 600 * turn}
        events.append(
            common | {"id": f"q{turn}", "author": f"asker{turn}", "text": "does anyone know how to fix this?"}
        )
        events.append(common | {"author": "bo", "text": f"asker{turn}: restart it", "reply_to": f"q{turn}"})
    out = tmp_path / "ours.safetensors"
    done = hubbub("train", "threads", "-", "--lang", "en", "--out", out, stdin=as_json_lines(events))
    assert "Wrote the unchanged ranker" in done.stdout
    np.testing.assert_equal(RankerWeights.load(out).tensors, RankerWeights.load(ENGLISH).tensors)


def test_replies_that_all_name_the_root_do_not_teach_that_the_root_is_the_parent(tmp_path):
    events = []
    for turn in range(25):
        asker, helper = f"asker{turn}", f"helper{turn % 3}"
        lines = ["does anyone know why my build fails?", f"{asker}: which version?", f"{helper}: the newest one"]
        for at, text in enumerate([*lines, f"{asker}: clear the cache", f"{helper}: that worked, thanks"]):
            gold = {"thread": turn, "parents": [f"{turn}-{max(at - 1, 0)}"]}
            event = {"id": f"{turn}-{at}", "room": "r", "author": [asker, helper][at % 2], "text": text, "gold": gold}
            events.append(event | {"ts": 1.7e9 + 3600 * turn + 60 * at, "reply_to": f"{turn}-0"})
    out = tmp_path / "ours.safetensors"
    hubbub("train", "threads", "-", "--lang", "en", "--out", out, stdin=as_json_lines(events))
    shipped = evaluated(events, "--hide-replies")["link_f"]
    assert evaluated(events, "--ranker", out, "--hide-replies")["link_f"] >= shipped > 70
    assert evaluated(events)["link_f"] == 40


def test_labels_are_read_as_the_chat_ended_up(tmp_path):
    common = {"room": "r", "author": "ann"}
    events = [common | {"id": at, "text": "first words", "gold": {"thread": 7, "parents": []}} for at in range(3)]
    events += [common | {"id": 0, "op": "delete"}, common | {"id": 1, "op": "edit", "text": "second words"}]
    (path := tmp_path / "chat.jsonl").write_text(as_json_lines(events))
    found = [(item.message.text, item.thread, item.parents) for item in read_chats(path, Settings())[0]]
    assert found == [("second words", "7", ("1",)), ("first words", "7", ("2",))]
    path.write_text(as_json_lines([*events, common | {"id": 2, "text": "other words"}]))
    with pytest.raises(HubbubError, match="line 6: its id is that of line 3"):
        read_chats(path, Settings())


def test_a_ranker_trained_from_nothing_learns_the_labels(tmp_path):
    out = tmp_path / "new.safetensors"
    flags = ["--lang", "en", "--steps", "150", "--members", "1", "--out", out]
    hubbub("train", "ranker", "-", *flags, stdin=as_json_lines(market()))
    assert evaluated(market(20), "--ranker", out)["link_f"] > 90


@pytest.mark.parametrize(
    ("command", "line", "cause"),
    [
        ("train threads", {}, "at least 50 messages with a `reply_to`"),
        ("train ranker", {}, 'no message has "gold"'),
        ("evaluate threads", {}, "has a label"),
        ("evaluate threads", {"gold": "t1"}, 'line 1: "gold" should be like'),
        ("evaluate threads", {"gold": {"parents": []}}, 'line 1: "gold" should be like'),
        ("evaluate threads", {"room": None}, "line 1: "),
    ],
)
def test_unusable_files_are_refused_with_the_cause(command, line, cause):
    events = [{"room": "r", "author": "ann", "text": "hello there"} | line]
    assert cause in hubbub(*command.split(), "-", "--lang", "en", stdin=as_json_lines(events), status=1).stderr


def test_a_file_that_is_no_ranker_is_refused():
    assert "cannot read the ranker" in hubbub("threads", CHAT_EN, "--lang", "en", "--ranker", CHAT_EN, status=1).stderr


def test_the_recipe_runs_from_the_command():
    texts = ["Is anyone up for lunch today?", "My printer keeps jamming on every page.", "Where shall we have lunch?"]
    events = [
        {"id": at, "room": "r", "author": f"p{at}", "text": text, "ts": 1.7e9 + 60 * at}
        for at, text in enumerate(texts)
    ]
    done = hubbub("threads", "-", "--json", "--lang", "en", "--method", "recipe", stdin=as_json_lines(events))
    assert [found["thread_id"] for found in rows(done.stdout)] == ["0", "1", "0"]


def test_a_trained_cross_encoder_runs_without_pytorch_and_has_learned(tmp_path):
    triples = [Triple("I will take it", f"the {item} is green", f"the {item} is heavy") for item in ITEMS]
    plan, out = CrossEncoderPlan(steps=25, triples_per_batch=4, layers=2), tmp_path / "nsp.safetensors"
    train_cross_encoder(triples, pair_base(english=True), out, plan, seed=0)
    scorer = load_nsp(Settings(nsp_adapter=out, model_cache=tmp_path))
    green, heavy = scorer.score([("the boat is green", "I will take it"), ("the boat is heavy", "I will take it")])
    assert green > 0.7 > 0.3 > heavy


def test_the_shipped_cross_encoder_works_on_a_copy_of_its_base():
    copy = fetch(pair_base(english=True), "HUBBUB_NSP")
    pairs = [("is it on?", "yes it is")]
    assert load_nsp(Settings(lang="en", nsp=str(copy))).score(pairs) == load_nsp(Settings(lang="en")).score(pairs)


def test_the_command_trains_a_cross_encoder(tmp_path):
    out = tmp_path / "nsp.safetensors"
    hubbub("train", "nsp", "-", "--lang", "en", "--steps", "2", "--out", out, stdin=as_json_lines(market(10)))
    assert 0 < load_nsp(Settings(nsp_adapter=out, model_cache=tmp_path)).score([("a lamp?", "I bid 3")])[0] < 1


def labelled_market():
    return [
        Labelled(
            message(e["id"], e["author"], e["text"], at, dimensions=384),
            e["gold"]["thread"],
            tuple(e["gold"]["parents"]),
        )
        for at, e in enumerate(market(12))
    ]


def test_training_and_running_compute_the_same_logits():
    shipped = RankerWeights.load(ENGLISH)
    weights = RankerWeights({name: tensor[:1] for name, tensor in shipped.tensors.items()}, "words")
    seen = []

    class Watching(Ranker):
        def logits(self, signals, said):
            seen.append(super().logits(signals, said))
            return seen[-1]

    collector = Collector()
    examples = collector.collect([labelled_market()], Watching(weights))
    member = {name: torch.from_numpy(tensor[0]) for name, tensor in weights.tensors.items()}
    batched = logits_of(member, examples, torch.from_numpy(collector.vectors()), torch.arange(len(examples.pairs)))
    real = [row[row > -1000].numpy() for row in batched]
    assert len(seen) > 30
    for running, training in zip(seen, real, strict=True):
        np.testing.assert_allclose(running, training, atol=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_variants_keep_every_message_after_its_parent(seed):
    chat = labelled_market()
    rooms = variants(chat, Random(seed), "quiet", nickless=False)
    assert sorted(item.message.id for room in rooms for item in room) == sorted(item.message.id for item in chat)
    for room in rooms:
        ids = [item.message.id for item, _ in thread_chats([room], Threader(Settings()))]
        assert all(ids.index(item.parents[0]) <= at for at, item in enumerate(room))


def test_only_the_rooms_own_nicks_are_removed():
    texts = ["Bob: try it", "bob, try it", "@bob try it", "bob try it", "note: try it", "try it bob"]
    chat = [Labelled(message(str(at), "bob", text)) for at, text in enumerate(texts)]
    assert [item.message.text for item in without_leading_nicks(chat)] == ["try it"] * 4 + texts[4:]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=40))
def test_one_to_one_is_the_best_pairing(labels):
    true, found = zip(*labels, strict=True)
    table = contingency_matrix(true, found)
    assert one_to_one(true, found) == pytest.approx(100 * table[linear_sum_assignment(table, True)].sum() / len(true))


def test_exact_f_counts_whole_threads_of_two_or_more():
    assert exact_f("aabbbc", "xxyyzw") == 50
