"""The output depends on the input log alone."""

import random
from dataclasses import replace

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from hubbub.errors import HubbubError
from hubbub.events.fields import to_epoch_ms
from hubbub.events.internal import Source, SourceStatus
from hubbub.miner.stage import Miner
from hubbub.settings.miner import MinerSettings
from tests.miner.logs import END, EVENTFUL_FINDINGS, HOUR, Log, WordEncoder, eventful, findings, mine, miner, numbered

RECORDS = eventful()
YEAR = 365 * 24 * HOUR


def out_of_step(records, seed, partitions=4):
    """Deal the records to partitions, which then take turns in runs of up to two days."""
    chance = random.Random(seed)
    queues = [[] for _ in range(partitions)]
    for record in records:
        partition = chance.randrange(partitions)
        queues[partition].append(replace(record, source=Source(partition, len(queues[partition]))))
    log = [SourceStatus(0, partitions, idle=False)]
    for partition, queue in enumerate(queues):
        queue.append(SourceStatus(partition, partitions, idle=True))
    while any(queues):
        queue, run = chance.choice(queues), chance.randint(20, 120)
        log += queue[:run]
        del queue[:run]
    return log


@pytest.fixture(scope="module")
def uninterrupted():
    log, stage = out_of_step(RECORDS, 0), miner(max_micro_clusters=100)
    return log, stage.process(log), list(stage.assignments()), stage.snapshot()


@settings(max_examples=6)
@given(cuts=st.lists(st.integers(0, len(RECORDS)), min_size=1, max_size=8), threads=st.integers(1, 2))
def test_batches_restores_and_thread_counts_change_nothing(uninterrupted, cuts, threads):
    log, *expected = uninterrupted
    stage, alerts = miner(max_micro_clusters=100), []
    with threadpool_limits(threads):
        for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
            alerts += stage.process(log[start:stop])
            snapshot, stage = stage.snapshot(), miner(max_micro_clusters=100)
            stage.restore(snapshot)
    assert alerts
    assert [alerts, list(stage.assignments()), stage.snapshot()] == expected


def test_blas_has_one_thread_while_a_window_is_surveyed():
    """Small logs round alike on any number of threads, so the cause is checked as well as the effect."""
    threads = set()

    class Watching(WordEncoder):
        def encode(self, texts):
            threads.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
            return super().encode(texts)

    with threadpool_limits(2):
        Miner(MinerSettings(), Watching()).process([*RECORDS[:100], END])
    assert threads == {1}


def test_one_record_at_a_time_gives_the_same_so_nothing_looks_ahead():
    stage = miner()
    alerts = [alert for record in RECORDS for alert in stage.process([record])]
    assert len(alerts) > 2
    assert alerts + stage.process([END]) == mine(RECORDS)


def test_repeats_are_dropped_by_position_and_by_id():
    stage = miner()
    resent = numbered([each for record in RECORDS for each in (record, record)])
    assert stage.process([*resent[:500], *resent[300:], END]) == mine(RECORDS)
    assert stage.counts["repeated"] == len(RECORDS) + 200


def test_an_id_is_forgotten_past_the_horizon_and_belongs_to_its_app():
    first, second, third = RECORDS[:3]
    stage = miner(repeat_horizon_queries=3)
    stage.process(numbered([first, replace(first, app="other"), second, first, third, first]))
    assert stage.counts["repeated"] == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_partitions_out_of_step_give_the_ordered_findings(seed):
    alerts = miner().process(out_of_step(RECORDS, seed))
    assert findings(alerts) == EVENTFUL_FINDINGS
    times = {record.id: record.ts_ms for record in RECORDS}
    assert all(times[example.id] <= to_epoch_ms(alert.ts) for alert in alerts for example in alert.examples)


def test_a_stalled_partition_holds_back_only_so_many():
    stage = miner(reorder_buffer_queries=50)
    stage.process([SourceStatus(1, 2, idle=False), *RECORDS])
    assert stage.counts["handled"] + stage.counts["unhandled"] == len(RECORDS) - 50


def test_late_queries_are_counted_in_and_are_no_burst():
    late = Log(1).ask("pizza", 20, (0, 24), app="app").ask("alarm", 20, (0, 48), handled=True).records()
    late = [replace(record, id=f"{record.id}-late") for record in late]
    assert findings(mine(numbered(RECORDS + late))) == sorted([*EVENTFUL_FINDINGS, ("new_skill", "pizza")])


@pytest.mark.parametrize("position", [0, 200])
@pytest.mark.parametrize("error_ms", [70 * YEAR, -50 * YEAR])
def test_one_wild_timestamp_does_no_harm(position, error_ms):
    records = list(RECORDS)
    records[position] = replace(records[position], ts_ms=records[position].ts_ms + error_ms)
    alerts = mine(records)
    assert findings(alerts) == EVENTFUL_FINDINGS
    assert {alert.ts.year for alert in alerts} == {2026}


def test_a_gap_of_years_neither_forgets_nor_repeats():
    later = [replace(record, id=f"{record.id}-later", ts_ms=record.ts_ms + 3 * YEAR) for record in RECORDS]
    assert findings(mine(numbered(RECORDS + later))) == sorted([*EVENTFUL_FINDINGS, ("burst", "trains")])


def test_a_stream_that_keeps_pausing_repeats_nothing_and_is_seldom_surveyed():
    stage = miner()
    records = Log().ask("parcel", 100, (0, 5)).ask(None, 500, (0, 5)).records()
    alerts = stage.process([each for record in records for each in (record, END, END)])
    assert findings(alerts) == [("new_skill", "parcel")]
    assert stage.counts["windows"] < len(records) / 8


def test_a_silent_apps_window_closes_while_others_go_on():
    log = Log().usual().ask("parcel", 12, (0, 3), app="silent")
    assert [alert.app for alert in miner().process(log.records())] == ["silent"]


@pytest.mark.parametrize(("snapshot", "cause"), [(msgpack.packb([99, b""]), "format 99"), (b"\x92\x01", "damaged")])
def test_an_unreadable_snapshot_is_refused(snapshot, cause):
    with pytest.raises(HubbubError, match=cause):
        miner().restore(snapshot)
