import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.miner import grouping, joining, space
from hubbub.miner.affinity import nearest_skills
from hubbub.miner.vectors import neighbours, neighbours_among, unit
from tests.miner.logs import Log, WordEncoder


def noise(*shape, seed=0):
    return unit(np.random.default_rng(seed).normal(size=shape).astype(np.float32))


@pytest.mark.parametrize("sizes", [[300, 300], [200, 100, 100, 30, 12], [15] * 60])
def test_topics_are_found_whatever_their_number_and_size(sizes):
    log, topics = Log(), np.repeat(np.arange(len(sizes)), sizes)
    names = [log.word() for _ in sizes]
    texts = [f"{names[topic]} {log.word()}" for topic in topics]
    labels = grouping.group(space.project(WordEncoder().encode(texts), texts)).labels
    assert len(set(zip(topics, labels, strict=True))) == len(set(labels)) == len(sizes)


@pytest.mark.parametrize(("second_began", "groups"), [(16, 1), (3, 2)])
def test_like_groups_are_joined_unless_one_has_just_begun(second_began, groups):
    points, labels = unit(noise(1, 64) + noise(60, 64, seed=1)), np.repeat([0, 1], 30)
    ages = np.concatenate([np.linspace(0, 16, 30), np.linspace(0, second_began, 30)])
    assert len(set(joining.join_alike(points, labels, 0.3, ages))) == groups


@given(st.integers(2, 40), st.integers(1, 10))
def test_the_nearest_of_all_candidates_are_the_neighbours(size, count):
    rows = noise(size, 16, seed=size)
    everyone = np.array([np.delete(np.arange(size), n) for n in range(size)])
    assert (neighbours_among(rows, everyone, count)[0] == neighbours(rows, count)[0]).all()


@pytest.mark.parametrize(
    ("cosine", "wording", "is_phrasing"),
    [
        (0.7, "wake me at", True),  # the skill's meaning in other words
        (0.7, "delete alarm", False),  # as near, but the skill's own word did not help
        (0.95, "set alarm", True),  # what the skill does, which the assistant sometimes misses
        (0.3, "order pizza", False),
    ],
)
def test_a_phrasing_is_told_from_a_sibling(cosine, wording, is_phrasing):
    skills = np.eye(3, dtype=np.float32)[:2]
    handled = [[f"{start} {n}" for n in range(40)] for start in ("alarm for", "weather in")]
    centre = np.array([[cosine, 0, np.sqrt(1 - cosine**2)]], np.float32)
    [(skill, margin)] = nearest_skills(centre, [[f"{wording} {n}" for n in range(20)]], skills, handled)
    assert (skill, margin > 0) == (0, is_phrasing)
