import pytest

from hubbub.bus.topics import Topic, plan_partitions
from hubbub.errors import HubbubError
from hubbub.settings.bus import BusSettings


def test_every_topic_is_planned_and_follows_its_input():
    plan = plan_partitions({Topic.CHAT: 12}, BusSettings(partitions=2))
    assert set(plan) == set(Topic)
    assert plan[Topic.CHAT_CLEAN] == plan[Topic.THREADER_STATE] == plan[Topic.THREADS] == 12
    assert plan[Topic.QUERIES] == plan[Topic.MINER_STATE] == 2


def test_an_input_that_has_grown_does_not_move_state():
    plan = plan_partitions({Topic.CHAT: 12, Topic.THREADER_STATE: 4}, BusSettings())
    assert (plan[Topic.CHAT], plan[Topic.CHAT_CLEAN], plan[Topic.CHAT_ENCODED]) == (12, 4, 4)


def test_a_resized_internal_topic_is_refused():
    with pytest.raises(HubbubError, match=r"queries\.encoded has 8, hubbub\.miner\.state has 4"):
        plan_partitions({Topic.QUERIES_ENCODED: 8, Topic.MINER_STATE: 4}, BusSettings())
