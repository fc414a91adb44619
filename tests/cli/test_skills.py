import pytest

from hubbub.cli.alert_view import show_alerts
from hubbub.events.skills import SkillAlert
from tests.command import QUERIES, as_json_lines, hubbub, rows

LOG = rows(QUERIES.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    out = tmp_path_factory.mktemp("skills") / "clusters.jsonl"
    done = hubbub("skills", QUERIES, "--lang", "en", "--json", "--assignments", out)
    return rows(done.stdout), rows(out.read_text())


def test_the_sample_gives_what_was_written_into_it(mined):
    alerts, _ = mined
    assert {(alert["kind"], alert["skill"]) for alert in alerts} == {
        ("new_skill", None),
        ("uncovered_phrasing", "lights"),
        ("burst", "train_status"),
    }
    wanted = " ".join(example["text"] for alert in alerts if not alert["skill"] for example in alert["examples"])
    assert "phone" in wanted
    assert "package" in wanted


def test_assignments_have_one_row_for_each_unhandled_query(mined):
    _, assignments = mined
    assert sorted(row["id"] for row in assignments) == sorted(q["id"] for q in LOG if q["skill"] == "fallback")
    text_by_id = {query["id"]: query["text"] for query in LOG}
    cluster = {text_by_id[row["id"]]: row["cluster_id"] for row in assignments}
    assert cluster["um"] is None
    assert cluster["find my phone"] == cluster["locate my phone"] != cluster["track my package"]


def test_people_see_every_alert_and_a_bad_line_changes_only_the_status(mined):
    done = hubbub("skills", "-", "--lang", "en", stdin='{"id": 1}\n' + as_json_lines(LOG), status=3)
    assert 'stdin: line 1: "text" is missing' in done.stderr
    assert all(alert["label"] in done.stdout for alert in mined[0])
    assert all(kind in done.stdout for kind in ("New skill", "Missed phrasing", "Burst"))
    assert f"{len(mined[0])} alerts from {len(LOG)} queries" in done.stdout


def test_a_log_with_nothing_to_mine_says_so(tmp_path):
    log = as_json_lines([{"id": 1, "text": "um"}, {"id": 2, "text": "yes", "outcome": "ignore"}])
    assert "No alerts" in hubbub("skills", "-", "--assignments", tmp_path / "out", stdin=log).stdout
    assert rows((tmp_path / "out").read_text()) == [{"id": "1", "cluster_id": None}, {"id": "2", "cluster_id": None}]


@pytest.mark.parametrize(("out", "cause"), [("log", "overwrite the input"), ("nowhere/out", "not a folder")])
def test_a_bad_place_for_assignments_is_refused_before_the_work(tmp_path, out, cause):
    (tmp_path / "log").write_text('{"text": "hi"}')
    assert cause in hubbub("skills", tmp_path / "log", "--assignments", tmp_path / out, status=2).stderr
    assert (tmp_path / "log").read_text() == '{"text": "hi"}'


def test_control_codes_in_an_alert_stay_text(mined, capsys):
    text = "\x1b[2J"
    fields = {
        "label": text,
        "skill": text + "!",
        "app": text,
        "keywords": [text],
        "examples": [{"id": "1", "text": text}],
    }
    show_alerts([SkillAlert(**mined[0][0] | fields), SkillAlert(**mined[0][0])], {"unhandled": 1})
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert shown.count(r"\x1b[2J") == 5
