"""Clusters' events, totals, known skills, a change of encoder, and the last window."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hubbub.encoder.stage import add_vectors
from hubbub.events.fields import to_epoch_ms
from hubbub.events.internal import CleanDecision, CleanKnownSkill, Source, SourceStatus
from hubbub.events.skills import SkillAlert
from hubbub.miner.stage import Refusal
from tests.miner.desk import SETTLED, Desk, OtherEncoder, days
from tests.miner.logs import END, EVENTFUL_FINDINGS, HOUR, SKILLS, START, Log, eventful, findings

RECORDS = eventful()


def test_the_topic_holds_each_clusters_present_state():
    desk = Desk().feed(RECORDS)
    parcel, lights = desk.cluster("parcel"), desk.cluster("lights")
    asked = [record for record in RECORDS if record.id.startswith("parcel")]
    assert (parcel.status, parcel.skill, parcel.keywords[0]) == ("alerted", None, "parcel")
    assert (lights.skill, lights.nearest_skill) == ("lights", "lights")
    assert {record.text for record in asked} <= set(parcel.phrasings)
    assert parcel.queries == len(parcel.phrasings) == sum(parcel.trend.queries)
    assert {alert.cluster_id for alert in desk.alerts} - {None} <= desk.topic.keys()
    assert {each.id: each.queries for each in desk.miner.clusters()} == {
        each.id: each.queries for each in desk.topic.values()
    }


def test_a_trend_counts_each_step_from_its_start():
    desk = Desk().feed(Log().ask("parcel", 20, (6, 12)).ask("parcel", 9, (18, 24)).ask("taxi", 20, (0, 40)))
    trend = desk.cluster("parcel").trend
    assert (to_epoch_ms(trend.start), trend.step_hours, trend.queries) == (START + 6 * HOUR, 6, [20, 0, 9])
    assert all(sum(alert.trend.queries) == alert.queries for alert in desk.alerts)


def test_a_burst_has_its_skills_hourly_trend():
    (burst,) = [alert for alert in Desk().feed(RECORDS).alerts if alert.kind == "burst"]
    first_ms = to_epoch_ms(burst.trend.start)
    hours = [(each.ts_ms - first_ms) // HOUR for each in RECORDS if each.skill == "trains" and each.ts_ms >= first_ms]
    assert burst.trend.queries[:-1] == np.bincount(hours)[: len(burst.trend.queries) - 1].tolist()


def test_only_what_changed_is_written_and_what_has_faded_gets_a_tombstone():
    desk = Desk(half_life_days=1).feed(Log().ask("parcel", 20, (0, 5)).ask("taxi", 20, (0, 5)))
    parcel, taxi = desk.cluster("parcel"), desk.cluster("taxi")
    desk.outputs.clear()
    desk.feed(Log(1).ask("taxi", 20, (6, 24)))
    assert {each.id for each in desk.outputs} == {taxi.id}
    desk.feed(Log(2).usual(days(1, 7)).ask("taxi", 60, days(1, 7)))
    assert parcel.id not in desk.topic
    assert desk.cluster("taxi").id == taxi.id


def test_a_forgotten_app_leaves_nothing_on_the_topic():
    desk = Desk(max_pools=1).feed(Log().ask("parcel", 20, (0, 5)))
    assert desk.topic
    assert not desk.feed(Log(1).ask(None, 1, (5, 6), app="other")).topic


def test_findings_have_the_whole_logs_totals_even_where_queries_have_faded():
    log = Log().usual(days(0, 12), 288).ask("parcel", 240, days(0, 12)).ask("trains", 120, (50, 56), handled=True)
    desk = Desk(half_life_days=1).feed(log)
    totals = {finding.skill: finding.queries for finding in desk.miner.findings()}
    assert 235 <= totals[None] <= 250
    assert 120 <= totals["trains"] <= 140
    assert desk.cluster("parcel").queries < 150
    assert all(alert.queries < 60 for alert in desk.alerts)


def known(log, app=None):
    examples = {skill: [f"{skill} {log.word()}" for _ in range(30)] for skill in SKILLS}
    return [CleanKnownSkill(Source(0, 0), app, None, skill, texts) for skill, texts in examples.items()]


@pytest.mark.parametrize(
    ("app", "kind"), [(None, "uncovered_phrasing"), ("app", "uncovered_phrasing"), ("x", "new_skill")]
)
def test_known_skills_tell_a_missed_phrasing_in_a_log_of_failures(app, kind):
    log = Log().ask("lights", 30).ask("parcel", 30)
    alerts = Desk().feed(known(log, app)).restart().feed(log).alerts
    assert findings(alerts) == sorted([("new_skill", "parcel"), (kind, "lights")])


def test_known_skills_that_come_late_or_are_withdrawn_change_the_clusters():
    log = Log().ask("lights", 30).ask("parcel", 30)
    desk, lessons = Desk().feed(log), known(log)
    assert desk.feed(lessons).cluster("lights").skill == "lights"
    assert desk.feed([replace(each, examples=[]) for each in lessons]).cluster("lights").skill is None


def test_too_many_known_skills_are_refused():
    desk = Desk(max_skills=1).feed([CleanKnownSkill(Source(0, 0), None, None, str(n), ["hi"]) for n in range(11)])
    (refusal,) = desk.outputs
    assert "HUBBUB_MAX_SKILLS" in refusal.reason


@pytest.mark.parametrize("cut", [len(RECORDS) // 3, 2 * len(RECORDS) // 3])
def test_another_encoder_keeps_ids_and_repeats_no_alert(cut):
    desk = Desk().feed(RECORDS[:cut], then=[])
    ids = {alert.cluster_id for alert in desk.alerts} - {None}
    assert ids
    renewed = [replace(record) for record in RECORDS[cut + 50 :]]
    add_vectors(renewed, OtherEncoder())
    # The topic still holds some of the old encoder's records, whose vectors have another length.
    desk.restart(OtherEncoder()).feed([*RECORDS[cut : cut + 50], *renewed])
    assert findings(desk.alerts) == EVENTFUL_FINDINGS
    assert ids <= desk.topic.keys()
    assert {cluster.model for cluster in desk.topic.values()} == {"other"}


def test_queries_that_wait_for_a_slow_partition_are_encoded_again_too():
    desk = Desk().feed([SourceStatus(1, 2, idle=False), *RECORDS], then=[]).restart(OtherEncoder())
    assert findings(desk.feed([SourceStatus(1, 2, idle=True)]).alerts) == EVENTFUL_FINDINGS


@pytest.fixture(scope="module")
def steered():
    desk = Desk().feed([*known(Log()), *RECORDS[:400]], then=[])
    parcel, lights = desk.cluster("parcel").id, desk.cluster("lights").id
    steps = [("rename", parcel, None, "P"), ("merge", lights, parcel), ("dismiss", "nothing")]
    log = [
        *known(Log()),
        *RECORDS[:400],
        *(CleanDecision(Source(0, 0), "app", *step) for step in steps),
        *RECORDS[400:],
    ]
    return log, Desk().feed(log).outputs


@settings(max_examples=3, phases=[Phase.generate])
@given(cuts=st.lists(st.integers(0, len(RECORDS)), min_size=1, max_size=5))
def test_batches_and_restarts_change_no_output(steered, cuts):
    (log, expected), desk = steered, Desk()
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        desk.feed(log[start:stop], then=[]).restart()
    assert desk.feed([]).outputs == expected
    assert sum(isinstance(each, Refusal) for each in expected) == 1


def test_process_gives_only_alerts():
    assert {type(output) for output in Desk().miner.process([*RECORDS, END])} == {SkillAlert}


def test_a_stream_that_has_paused_often_closes_completely_once_it_settles():
    desk = Desk()
    for record in Log().ask(None, 400, (0, 4)).ask("parcel", 14, (4, 5)).records():
        desk.feed([record], then=[END])
        if desk.miner.counts["unhandled"] == 400:
            desk.feed([])
    assert not desk.alerts
    assert findings(desk.feed([]).alerts) == [("new_skill", "parcel")]
    windows = desk.miner.counts["windows"]
    assert desk.feed([SETTLED] * 5).miner.counts["windows"] == windows < 414 / 6


def test_a_silent_apps_window_closes_while_only_other_miners_get_queries():
    desk = Desk().feed(Log().ask("parcel", 14, (0, 3)), then=[])
    desk.feed([SourceStatus(0, 1, idle=False, ts_ms=START + hour * HOUR) for hour in range(3, 14)], then=[])
    assert findings(desk.alerts) == [("new_skill", "parcel")]


def test_an_app_that_trickles_in_far_behind_the_others_is_not_surveyed_for_each_query():
    desk = Desk()
    back_and_forth = [SourceStatus(0, 1, idle=False, ts_ms=START + hour * HOUR) for hour in (0, 0, 99, 99) * 2]
    for record in Log().ask("parcel", 30, (0, 1)).records():
        desk.feed([record], then=back_and_forth)
    assert desk.miner.counts["windows"] <= 1
