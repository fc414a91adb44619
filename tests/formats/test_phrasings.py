import csv
import io

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.events.skills import SkillCluster
from hubbub.formats.known import read_known
from hubbub.formats.phrasings import WRITERS, as_csv, as_rasa, choose

PIECES = [*"=+-@;,\"'[](){}:#|\\ \t\r\n\x00\x1b\x85\u2028", "u005b", "word", "한글"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=5)


def cluster(id, label, phrasings=("hello",), **fields):
    defaults = {"status": "alerted", "name": None, "skill": None, "merged": []}
    return SkillCluster.model_construct(id=id, label=label, phrasings=list(phrasings), **defaults | fields)


@given(texts=TEXTS, delimiter=st.sampled_from(",;"))
def test_no_cell_is_a_formula(texts, delimiter):
    written = as_csv([cluster("c1", "x", texts, skill="=SUM(A1)")])
    cells = [cell for row in csv.reader(io.StringIO(written), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@given(texts=TEXTS)
def test_rasa_sees_one_example_a_line_and_no_entity(texts):
    (intent,) = yaml.safe_load(as_rasa([cluster("c1", "yes", [*texts, "call [number](now)"])]))["nlu"]
    lines = intent["examples"].splitlines()
    assert intent["intent"] == "yes"
    assert lines[-1] == "- call (number)(now)"
    assert len(lines) <= len(texts) + 1
    assert all(line.startswith("- ") and "[" not in line and "\\u" not in line for line in lines)


@pytest.mark.parametrize(("form", "name"), [("csv", "a.csv"), ("rasa", "a.yml")])
def test_an_export_can_be_read_as_known_skills(tmp_path, form, name):
    texts = ["=1+1", '- what: is #this, "then"', "택배 어디야"]
    clusters = [
        cluster("c1", "Where's my parcel?", texts),
        cluster("c2", "kill the lights", skill="lights/off"),
        cluster("c3", "택배 조회", name="택배 조회", skill="lights"),
        cluster("c4", "help"),
        cluster("c5", "Help!"),
    ]
    (tmp_path / name).write_text(WRITERS[form](clusters), encoding="utf-8")
    others = {intent: ["hello"] for intent in ("lights/off", "택배_조회", "help_c4", "help_c5")}
    assert read_known([tmp_path / name]) == {"wheres_my_parcel": texts} | others


def test_by_default_only_alerted_and_accepted_clusters_are_chosen():
    statuses = ("candidate", "alerted", "accepted", "dismissed")
    clusters = [cluster(status, "", status=status, merged=[f"old-{status}"]) for status in statuses]
    assert [each.id for each in choose(clusters, [])] == ["alerted", "accepted"]
    assert [each.id for each in choose(clusters, ["dismissed"])] == ["dismissed"]
    with pytest.raises(HubbubError, match="merged into accepted"):
        choose(clusters, ["old-accepted"])


@pytest.mark.parametrize(
    ("name", "intent"), [("AddToPlaylist", "AddToPlaylist"), ("faq/hours", "faq/hours"), ("=My parcel", "my_parcel")]
)
def test_a_name_that_is_an_intent_keeps_its_spelling(name, intent):
    assert yaml.safe_load(as_rasa([cluster("c1", name, name=name)]))["nlu"][0]["intent"] == intent
