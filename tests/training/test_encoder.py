import json
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.models.loading import load_query_encoder
from hubbub.settings import Settings
from hubbub.training.encoder.lessons import lessons_from
from hubbub.training.encoder.wordings import Sample
from tests.command import as_json_lines, hubbub
from tests.miner.logs import Log, WordEncoder

ACTIONS = ["book", "cancel", "find", "review"]
THINGS = ["hotel", "flight", "dentist", "concert", "taxi", "haircut", "museum", "ferry"]


def same_action_is_nearest(encoder):
    """For things outside the log: how often the nearest query has the same action, not the same thing."""
    texts = [f"{action} the {thing}" for action in ACTIONS for thing in ("plumber", "pizza", "yoga class")]
    vectors = encoder.encode(texts)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(texts))).argmax(axis=1)
    return np.mean(nearest // 3 == np.arange(len(texts)) // 3)


def test_the_command_writes_an_adapter_that_tells_skills_apart_on_new_words(tmp_path):
    log = as_json_lines({"text": f"{action} the {thing}", "skill": action} for action in ACTIONS for thing in THINGS)
    out = tmp_path / "ours.safetensors"
    arguments = "train", "encoder", "-", "--lang", "en", "--steps", "25", "--out", str(out)
    done = hubbub(*arguments, stdin=log + json.dumps({"skill": "book"}) + "\n", status=3)
    assert "4 skills" in done.stdout
    assert "line 33" in done.stderr
    adapted = load_query_encoder(Settings(lang="en", encoder_adapter=out, model_cache=tmp_path / "cache"))
    assert same_action_is_nearest(load_query_encoder(Settings(lang="en"))) < 0.3
    assert same_action_is_nearest(adapted) > 0.8


def test_a_log_of_failures_alone_gives_lessons_of_one_topic_each():
    log = Log()
    texts = [f"{topic} {log.word()}" for topic in THINGS for _ in range(20)]
    lessons = lessons_from([], texts, WordEncoder())
    assert sorted(topic for lesson in lessons.texts for topic in {text.split()[0] for text in lesson}) == sorted(THINGS)
    assert np.shape(lessons.batch(24, 3, Random(0))) == (len(THINGS), 3)


def test_too_small_a_log_is_refused_with_what_it_lacks():
    with pytest.raises(HubbubError, match=r"needs 4 skills.*has 1"):
        lessons_from([["a", "b", "c", "d"], ["e"]], ["f"], WordEncoder())


@given(st.lists(st.text(max_size=3), max_size=60))
def test_a_sample_is_bounded_and_ignores_order_and_repeats(texts):
    one, other = Sample(5), Sample(5)
    for text in texts:
        one.add(text)
    for text in texts[::-1] * 2:
        other.add(text)
    assert one.texts() == other.texts()
    assert len(one.texts()) == min(len(set(texts)), 5)
