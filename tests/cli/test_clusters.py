"""From a log to decisions and an export, without Kafka."""

import gzip
from datetime import datetime, timedelta

import pytest
import yaml

import hubbub as api
from tests.command import QUERIES, as_json_lines, hubbub, rows
from tests.needs import ROOT

LOG = rows(QUERIES.read_text(encoding="utf-8"))
FAILURES = [query for query in LOG if query["skill"] == "fallback"]


@pytest.fixture(scope="module")
def report():
    return api.skills(LOG, lang="en")


def cluster_id(report, word):
    return next(cluster.id for cluster in report.clusters if word in cluster.keywords)


def test_people_see_the_files_totals_and_programs_the_alert_as_raised(report):
    phone = cluster_id(report, "phone")
    (raised,), (total,) = ([a for a in alerts if a.cluster_id == phone] for alerts in (report.alerts, report.findings))
    in_cluster = [each for _, each in api.skills(LOG, lang="en", assignments=True).assignments].count(phone)
    assert raised.queries < total.queries == in_cluster
    (line,) = [line for line in hubbub("skills", QUERIES, "--lang", "en").stdout.splitlines() if phone in line]
    assert f"{in_cluster} queries" in line
    weights = [finding.users * finding.stability for finding in report.findings]
    assert weights == sorted(weights, reverse=True)


def test_decisions_in_a_file_shape_the_report_and_the_export(report, tmp_path):
    phone, parcel = cluster_id(report, "phone"), cluster_id(report, "parcel")
    decisions, clusters = tmp_path / "decisions.jsonl", tmp_path / "clusters.jsonl"
    decisions.write_text('{"decision": "accept", "cluster_id": "c0"}')
    hubbub("decide", "dismiss", phone, "--to", decisions)
    hubbub("decide", "rename", parcel, "Track a parcel", "--to", decisions)
    run = ["skills", QUERIES, "--lang", "en", "--decisions", decisions]
    done = hubbub(*run, "--clusters", clusters, status=3)
    assert "decisions.jsonl: line 1: the app 'default' has no cluster 'c0'" in done.stderr
    assert phone not in done.stdout
    assert "Track a parcel" in done.stdout
    assert "1 cluster dismissed" in done.stdout
    written = {alert["id"] for alert in rows(hubbub(*run, "--json", status=3).stdout)}
    assert written == {alert.id for alert in report.alerts if alert.cluster_id != phone}
    assert f"{phone}  dismissed" in hubbub("clusters", "--from", clusters).stdout
    exported = yaml.safe_load(hubbub("export", "--from", clusters, "--format", "rasa").stdout)["nlu"]
    assert {each["intent"] for each in exported} == {"track_a_parcel", "lights"}
    assert f"find my phone,find_my_phone,{phone}" in hubbub("export", phone, "--from", clusters).stdout
    assert "there is no cluster 'c0'" in hubbub("export", "c0", "--from", clusters, status=1).stderr


def test_a_decision_made_on_part_of_a_log_holds_for_the_whole():
    phone = cluster_id(api.skills(LOG[:200], lang="en"), "phone")
    dismissal = {"decision": "Dismiss", "cluster_id": phone}
    for later in (
        api.skills(LOG, decisions=[dismissal], lang="en"),
        api.skills([*LOG[:200], dismissal, *LOG[200:]], lang="en"),
    ):
        assert [cluster.status for cluster in later.clusters if "phone" in cluster.keywords] == ["dismissed"]
        assert "phone" not in later.export("csv") + str([alert.label for alert in later.alerts])
        assert len(later.alerts) == 3


def test_a_dismissal_holds_in_a_log_that_has_grown_until_the_need_faded_and_came_back(report, tmp_path):
    def later(query, days):
        ts = datetime.fromisoformat(query["ts"]) + timedelta(days=days)
        return {**query, "id": f"{query['id']}-{days}", "ts": ts.isoformat()}

    lull = [later(query, days) for days in range(1, 60) for query in LOG[-3:]]
    grown = [*LOG, *lull, *(later(query, 90) for query in LOG)]
    dismissal = {"decision": "dismiss", "cluster_id": cluster_id(report, "phone")}
    undecided = api.skills(grown, lang="en").alerts
    assert len({alert.cluster_id for alert in undecided if "phone" in alert.keywords}) == 2
    decisions = tmp_path / "decisions.jsonl"
    hubbub("decide", "dismiss", dismissal["cluster_id"], "--to", decisions)
    done = hubbub("skills", "-", "--lang", "en", "--json", "--decisions", decisions, stdin=as_json_lines(grown))
    others = {alert.id for alert in undecided if "phone" not in alert.keywords}
    assert {alert["id"] for alert in rows(done.stdout)} == others
    assert {alert.id for alert in api.skills(grown, decisions=iter([dismissal]), lang="en").alerts} == others


def test_known_skills_turn_a_new_skill_into_a_missed_phrasing():
    assert {alert.skill for alert in api.skills(FAILURES, lang="en").alerts} == {None}
    known = ROOT / "samples/nlu.yml"
    done = hubbub("skills", "-", "--lang", "en", "--json", "--known", known, stdin=as_json_lines(FAILURES))
    assert sorted(alert["skill"] or "" for alert in rows(done.stdout)) == ["", "", "lights"]
    assert {alert.id for alert in api.skills(FAILURES, known=known, lang="en").alerts} == {
        alert["id"] for alert in rows(done.stdout)
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["merge", "c1"], "INTO"),
        (["accept", "c1", "x"], "alone"),
        (["merge", "c1", "c1"], "itself"),
        (["rename", "c1", " "], "name"),
    ],
)
def test_a_malformed_decision_is_wrong_usage(arguments, cause, tmp_path):
    assert cause in hubbub("decide", *arguments, "--to", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_decision_is_not_added_to_a_gzipped_log(tmp_path):
    log, packed = tmp_path / "log.jsonl.gz", gzip.compress(b'{"text": "hello"}\n')
    log.write_bytes(packed)
    assert "is gzipped" in hubbub("decide", "dismiss", "c1", "--to", log, status=1).stderr
    assert log.read_bytes() == packed
