"""Decisions last, whatever becomes of the clusters."""

import numpy as np
import pytest

from hubbub.miner.alerts import cluster_id
from hubbub.miner.heard import Heard
from hubbub.miner.keeper import Keeper
from hubbub.miner.likeness import Sample
from hubbub.miner.lineage import Lineage, Ruling
from hubbub.miner.micro import MicroClusters
from hubbub.miner.survey import Group
from tests.miner.desk import Desk, OtherEncoder, days
from tests.miner.logs import Log, WordEncoder, eventful, findings


@pytest.fixture
def desk():
    return Desk(half_life_days=1).feed(Log().usual((0, 12), 12).ask("parcel", 24, (0, 12)).ask("taxi", 24, (0, 12)))


@pytest.mark.parametrize(("decision", "bursts"), [("accept", ["Parcels"]), ("dismiss", [])])
def test_a_dismissed_cluster_is_quiet_where_an_accepted_one_bursts_under_its_name(desk, decision, bursts):
    parcel = desk.cluster("parcel").id
    assert desk.decide(decision, parcel) is desk.decide("rename", parcel, name="Parcels") is None
    assert (desk.topic[parcel].status, desk.topic[parcel].label) == (f"{decision}ed", "Parcels")
    desk.restart().feed(Log(1).usual((12, 72)).ask("parcel", 20, (12, 72)).ask("parcel", 80, (60, 66)))
    assert [alert.label for alert in desk.alerts[2:]] == bursts
    assert desk.topic[parcel].queries >= 120


@pytest.mark.parametrize("encoder", [WordEncoder, OtherEncoder])
def test_a_dismissed_cluster_that_fades_comes_back_dismissed_and_other_needs_still_alert(desk, encoder):
    parcel = desk.cluster("parcel").id
    desk.decide("dismiss", parcel)
    desk.alerts.clear()
    desk.feed(Log(1).usual(days(0.5, 7), 100))
    assert (desk.topic[parcel].status, desk.topic[parcel].queries) == ("dismissed", 0)
    desk.restart(encoder()).feed(Log(2).ask("parcel", 40, days(7, 8)).ask("taxi", 40, days(7, 8)))
    assert findings(desk.alerts) == [("new_skill", "taxi")]
    assert desk.cluster("parcel").id == parcel
    assert desk.topic[parcel].queries >= 40


@pytest.mark.parametrize("returns", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_an_expected_decision_finds_its_cluster_long_after_it_faded(seed, returns):
    first = Log(seed).usual((0, 24), 24).ask("parcel", 40, (0, 24)).ask("taxi", 40, (0, 24))
    parcel = Desk(half_life_days=1).feed(first).cluster("parcel").id
    desk = Desk(half_life_days=1)
    desk.miner.expect_decisions([parcel, "c0"])
    desk.feed(first, then=[]).feed(Log(10).usual(days(1, 8), 100), then=[])
    desk.feed(Log(11).ask("parcel", 40 * returns, days(8, 9)).ask("taxi", 40, days(8, 9)))
    assert desk.decide("dismiss", parcel) is None
    assert "has no cluster 'c0'" in desk.decide("dismiss", "c0")
    assert findings(desk.miner.standing(desk.alerts)) == [("new_skill", "taxi")] * 2
    assert (desk.topic[parcel].status, desk.topic[parcel].queries >= 40) == ("dismissed", returns)


def test_expecting_decisions_changes_nothing_while_their_clusters_last():
    plain, expecting = Desk().feed(eventful()), Desk()
    expecting.miner.expect_decisions(plain.topic)
    assert expecting.feed(eventful()).outputs == plain.outputs


def test_merged_clusters_stay_one_though_they_are_unlike_and_fade(desk):
    parcel, taxi = desk.cluster("parcel").id, desk.cluster("taxi").id
    assert desk.decide("merge", taxi, into=parcel) is None
    assert taxi not in desk.topic
    assert desk.topic[parcel].merged == [taxi]
    assert [(each.cluster_id, each.queries >= 48) for each in desk.miner.findings()] == [(parcel, True)]
    assert f"merged into {parcel}" in desk.decide("accept", taxi)
    desk.feed(Log(1).ask("taxi", 20, (12, 24)))
    assert desk.topic[parcel].queries >= 68
    desk.feed(Log(2).usual(days(1, 8), 100)).feed(Log(3).ask("taxi", 30, days(8, 9)))
    assert desk.cluster("taxi").id == parcel
    assert [alert.kind for alert in desk.alerts].count("new_skill") == 2


def test_a_candidate_dismissed_before_its_alert_has_none_until_it_is_reopened():
    desk = Desk().feed(Log().ask("parcel", 9, (0, 5)).ask(None, 1, (6, 7)), then=[])
    (candidate,) = desk.topic.values()
    assert candidate.status == "candidate"
    desk.decide("dismiss", candidate.id)
    assert not desk.feed(Log(1).ask("parcel", 30, (7, 20))).alerts
    desk.decide("reopen", candidate.id)
    assert [alert.cluster_id for alert in desk.feed(Log(2).ask("parcel", 30, (20, 23))).alerts] == [candidate.id]


def test_a_decision_that_cannot_be_applied_is_refused_with_the_cause_and_changes_nothing():
    desk = Desk(max_decided_clusters=1)
    desk.feed(Log().ask("parcel", 20).ask("taxi", 20).ask("pizza", 20, app="food"))
    parcel, taxi, pizza = (desk.cluster(topic).id for topic in ("parcel", "taxi", "pizza"))
    desk.decide("accept", parcel)
    topic = dict(desk.topic)
    assert "has no cluster 'c1'" in desk.decide("dismiss", "c1")
    assert "has no cluster 'c1'" in desk.decide("merge", taxi, into="c1")
    assert "no query of the app 'typo'" in desk.decide("dismiss", "c1", app="typo")
    assert "different apps" in desk.decide("merge", taxi, into=pizza)
    assert "HUBBUB_MAX_DECIDED_CLUSTERS" in desk.decide("dismiss", taxi)
    assert desk.topic == topic


def test_a_flood_of_apps_does_not_push_out_decisions():
    desk = Desk(max_pools=2).feed(Log().ask("parcel", 12, (0, 1)))
    desk.decide("dismiss", desk.cluster("parcel").id)
    for n in range(4):
        desk.feed(Log(n).ask(None, 30, (1, 2), app=f"junk{n}"))
    assert desk.cluster("parcel").status == "dismissed"


class Regrouping:
    """A lineage, given the groups that a window might make."""

    def __init__(self):
        self.micro, self.lineage, self.log = MicroClusters(), Lineage(), Log()

    def add(self, topic, count):
        heard = [Heard(text, text, text, None, None) for text in (f"{topic} {self.log.word()}" for _ in range(count))]
        self.micro.absorb(heard, WordEncoder().encode([each.text for each in heard]), np.zeros(count, int), 1000)
        return list(range(len(self.micro.items) - count, len(self.micro.items)))

    def follow(self, *groups):
        return self.lineage.follow([Group(np.array(rows), np.array(rows), 1, 1) for rows in groups], self.micro)

    def rule(self, cluster, rows):
        cluster.ruling = Ruling([Sample.of(self.micro, np.array(rows))], self.micro.started, had_alert=True)

    def owners(self, rows):
        return {self.micro.items[row].cluster for row in rows}


def test_a_cluster_that_awaits_its_decision_is_not_lost_in_a_merge():
    state = Regrouping()
    parcel, taxi = state.add("parcel", 10), state.add("taxi", 30)
    small, large = state.follow(parcel, taxi)
    small.alerted = large.alerted = True
    keeper = Keeper({cluster_id(0, small.number)}, 0, max_decided=1)
    for groups in ([parcel, taxi], [parcel + taxi]):
        keeper.follow([Group(np.array(rows), np.array(rows), 1, 1) for rows in groups], state.lineage, state.micro, 0)
    assert (state.owners(parcel), state.owners(taxi)) == ({small.number}, {large.number})
    assert state.lineage.clusters[large.number].merged == []


def test_lineage_names_merges_and_splits():
    pool = Regrouping()
    parcel, taxi = pool.add("parcel", 20), pool.add("taxi", 10)
    large, small = pool.follow(parcel, taxi)
    large.listed = small.alerted = True
    assert pool.follow(parcel + taxi) == [small]
    assert small.merged == [large.number]
    kept, child = pool.follow(parcel, taxi)
    assert (kept, child.split_from) == (small, small.number)


def test_the_pieces_of_a_decided_cluster_stay_one_but_a_later_need_leaves_it():
    pool = Regrouping()
    parcel = pool.add("parcel", 20)
    (cluster,) = pool.follow(parcel)
    pool.rule(cluster, parcel)
    taxi = pool.add("taxi", 40)
    pool.follow(parcel + taxi)
    first, second, other = pool.follow(parcel[:17], parcel[17:], taxi)
    assert first is second is cluster
    assert other.ruling is None


@pytest.mark.parametrize("both_decided", [False, True])
def test_a_decision_is_neither_lost_nor_spread_when_the_grouping_joins_two_needs(both_decided):
    pool = Regrouping()
    parcel, taxi = pool.add("parcel", 10), pool.add("taxi", 30)
    small, large = pool.follow(parcel, taxi)
    pool.rule(small, parcel)
    if both_decided:
        pool.rule(large, taxi)
    more_parcel, more_taxi = pool.add("parcel", 3), pool.add("taxi", 3)
    pool.follow(parcel + taxi + more_parcel + more_taxi)
    assert pool.owners(parcel + more_parcel) == {small.number}
    assert pool.owners(taxi + more_taxi) == {large.number}
