from dataclasses import replace

import pytest

from hubbub.miner.ranking import rank_alerts
from tests.miner.logs import END, EVENTFUL_FINDINGS, SKILLS, Log, eventful, findings, mine, miner


def test_each_finding_is_reported_once_and_keeps_its_cluster_id():
    records, stage = eventful(), miner()
    alerts = stage.process([*records, END])
    assert findings(alerts) == EVENTFUL_FINDINGS
    assert {alert.kind: alert.skill for alert in alerts} == {
        "new_skill": None,
        "uncovered_phrasing": "lights",
        "burst": "trains",
    }
    clusters = dict(stage.assignments())
    assert clusters.keys() == {record.id for record in records if not record.handled}
    for alert in alerts:
        assert 5 <= len(alert.examples) <= 10
        assert alert.keywords[0] == alert.examples[0].id.split("-")[0]
        assert alert.keywords[0] in alert.label
        assert 3 <= alert.users <= alert.queries
        if alert.kind != "burst":
            assert {clusters[example.id] for example in alert.examples} == {alert.cluster_id}


@pytest.mark.parametrize("handled", [True, False])
@pytest.mark.parametrize("blank", [{}, {"user": None}, {"ts_ms": None}, {"user": None, "ts_ms": None}])
def test_a_dozen_queries_are_enough_in_a_small_log(handled, blank):
    log = Log().ask("parcel", 12).ask("taxi", 12).ask("pizza", 12).ask(None, 20)
    records = [replace(record, **blank) for record in (log.usual(each=30) if handled else log).records()]
    assert findings(mine(records)) == [("new_skill", "parcel"), ("new_skill", "pizza"), ("new_skill", "taxi")]


def test_a_log_about_one_need_alone_is_one_alert():
    assert findings(mine(Log().ask("parcel", 40, ts_ms=None).records())) == [("new_skill", "parcel")]


def test_one_wording_from_many_people_is_a_need():
    assert findings(mine(Log().usual().ask("fan", 40, text="关风扇").records())) == [("new_skill", "fan")]


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_a_tiny_log_raises_nothing(count):
    assert mine(Log().ask("parcel", count).records()) == []


@pytest.mark.parametrize(
    "nuisance",
    [
        pytest.param(lambda log: log.ask(None, 400), id="noise"),
        pytest.param(lambda log: log.ask("stuck", 200, (50, 54), text="stuck on this", user="u1"), id="stuck"),
        pytest.param(lambda log: log.ask("stuck", 200, (50, 54), text="stuck on this", user=None), id="nameless"),
        pytest.param(lambda log: log.ask("parcel", 60, user="u1"), id="one user"),
        pytest.param(lambda log: log.ask("alarm", 200, (50, 54), handled=True, user="u1"), id="stuck but handled"),
        pytest.param(lambda log: log.ask("cut", 60, text="weather"), id="cut off"),
        pytest.param(lambda log: log.usual((50, 54), each=60), id="all traffic rises"),
    ],
)
def test_no_alert_comes_from(nuisance):
    assert mine(nuisance(Log().usual()).records()) == []


@pytest.mark.parametrize("topic", ["parcel", "lights"])
@pytest.mark.parametrize(("others", "alerts"), [(2, 0), (5, 0), (12, 1)])
def test_one_user_with_many_wordings_cannot_carry_an_alert(topic, others, alerts):
    assert len(mine(Log().usual().ask(topic, 200, user="device").ask(topic, others).records())) == alerts


@pytest.mark.parametrize(("users", "settings"), [(3, {}), (1, {"min_users": 1})])
def test_the_fewest_users_allowed_can_raise_an_alert(users, settings):
    log = Log().usual()
    for user in range(users):
        log.ask("parcel", 12, user=f"regular{user}")
    assert findings(mine(log.records(), **settings)) == [("new_skill", "parcel")]


def test_a_daily_habit_is_no_burst_but_the_same_rush_at_another_hour_is():
    log = Log().usual((0, 96), each=400)
    for day in range(4):
        log.ask("alarm", 60, (24 * day + 6, 24 * day + 8), handled=True)
    assert mine(log.records()) == []
    assert findings(mine(log.ask("alarm", 90, (88, 89), handled=True).records())) == [("burst", "alarm")]


def test_an_outage_of_other_skills_is_no_burst():
    log = Log().usual((0, 48), each=500).ask("alarm", 60, (48, 54), handled=True)
    assert mine(log.records()) == []


def test_a_reported_cluster_can_burst_later():
    log = Log().ask("parcel", 50, (0, 96)).ask(None, 400, (0, 96)).ask("parcel", 80, (85, 89))
    new, burst = mine(log.records())
    assert (new.kind, burst.kind) == ("new_skill", "burst")
    assert new.cluster_id == burst.cluster_id


def test_apps_and_languages_are_mined_apart():
    log = Log().ask("parcel", 20).ask("parcel", 20, app="other").ask("parcel", 20, lang="ko")
    alerts = mine(log.records())
    assert {(alert.app, alert.lang) for alert in alerts} == {("app", None), ("other", None), ("app", "ko")}
    assert len({alert.cluster_id for alert in alerts}) == len({alert.id for alert in alerts}) == len(alerts) == 3


def test_ranking_puts_the_widest_need_first():
    log = Log().ask("taxi", 15, ts_ms=None).ask("parcel", 60, ts_ms=None)
    for skill in SKILLS:
        log.ask(skill, 20, handled=True, ts_ms=None)
    assert [alert.keywords[0] for alert in rank_alerts(mine(log.records())[::-1])] == ["parcel", "taxi"]
