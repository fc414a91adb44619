from random import Random

import pytest

from hubbub.miner.clock import EventClock
from tests.miner.logs import END, HOUR, START, Log, findings, mine, miner, numbered


@pytest.mark.parametrize("days", [7, 365])
def test_a_log_in_no_order_keeps_its_queries_and_is_not_looked_at_over_and_over(days):
    records = Log().ask("parcel", 300, (0, 24 * days)).ask("taxi", 300, (0, 24 * days)).records()
    Random(1).shuffle(records)
    stage = miner()
    assert findings(stage.process([*numbered(records), END])) == [("new_skill", "parcel"), ("new_skill", "taxi")]
    assert sum(cluster.queries for cluster in stage.clusters()) >= 0.95 * len(records)
    assert stage.counts["windows"] < 40


def test_a_settled_clock_comes_back_quickly_each_time_a_device_has_dragged_it_ahead():
    clock = EventClock()
    for _ in range(6):
        for ts_ms in [START] * 110 + [START + 9000 * HOUR] * 3 + [START] * 3:
            clock.now_ms = clock.reading_after(ts_ms)
        assert clock.now_ms == START


def test_times_at_the_start_of_year_1_have_a_trend():
    (alert,) = mine(Log().ask("parcel", 60, ts_ms=-62_135_596_800_000).records(), window_hours=5)
    assert (alert.trend.start.year, alert.trend.queries) == (1, [60])
