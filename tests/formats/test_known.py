import pytest

from hubbub.errors import HubbubError
from hubbub.events.codecs import encode_event
from hubbub.formats.known import known_events, read_known
from hubbub.settings import Settings

SKILLS = {"no": ["no, thanks", "아니요"], "book": ["a table in Seoul for 2"]}
RASA = """version: "3.1"
nlu:
- intent: no
  examples: |
    - no, thanks

    - 아니요
- synonym: Seoul
  examples: |
    - 서울
- intent: book
  examples: |
    - a table in [Seoul](city) for [2]{"entity": "number"}
"""
RASA_LISTS = """nlu:
- intent: "no"
  metadata: {sentiment: neutral}
  examples:
  - text: |
      no, thanks
    metadata: {}
  - 아니요
nlu:
- intent: book
  examples:
  - text: a table in [Seoul][{"entity":"a"}, {"entity":"b"}] for 2
"""
CSV = 'text,intent\n"no, thanks",no\n아니요,no\na table in Seoul for 2,book\n'


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_known([tmp_path / name])

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nlu.yml", RASA),
        ("nlu.txt", "\ufeff" + RASA.replace("\n", "\r\n")),
        ("nlu.YAML", RASA_LISTS),
        ("a.csv", CSV),
        ("a.csv", CSV.replace("요,no", "요,Ｎo.")),
        ("a.csv", "\ufeffOur skills,\r\n,\r\n" + CSV.replace("\n", "\r\n") + ",\r\n"),
        ("a.csv", CSV.replace("\n", "\r")),
        ("a.csv", "sep=;\nId;Intent Name;Utterances\n1;no;no, thanks\n2;no ;아니요\n3;book;a table in Seoul for 2"),
        ("a.tsv", 'skill\ttext\nno\tno, thanks\nskill\ttext\nno\t아니요\nbook\t"a table\nin Seoul for 2"\n'),
    ],
)
def test_files_as_people_save_them_give_the_same_skills(read, name, content):
    assert read(name, content) == SKILLS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CSV.partition("\n")[2], "header names a skill column"),
        ("a.csv", "text,intent\n", "no skill with an example"),
        ("a.csv", CSV.replace('"', ""), "line 2 has more cells"),
        ("a.csv", CSV.replace('thanks"', "thanks"), "quote left open"),
        ("a.csv", CSV.replace("요,no", "요,"), "line 3 has no intent"),
        ("a.csv", CSV.encode("cp949"), "not UTF-8"),
        ("domain.yml", "intents:\n- greet\n", 'no "nlu:" section'),
        ("nlu.yml", RASA.replace("  examples", "\texamples"), "line 4: not YAML"),
        ("nlu.yml", RASA.replace("|", ">"), 'expected "examples: |"'),
        ("nlu.yml", RASA.replace("- intent: book", "- intnet: book"), 'line 11: expected "- intent'),
        ("nlu.yml", "nlu: " + "[" * 2000, "nested too deeply"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, name, content, cause):
    with pytest.raises(HubbubError) as refusal:
        read(name, content)
    assert name in str(refusal.value)
    assert cause in str(refusal.value)


def test_a_skill_with_very_many_long_examples_fits_a_record():
    (event,) = known_events({"big": [f"{n}" + "\x01" * 1000 for n in range(5000)]})
    assert len(event.examples) == 200
    assert len(encode_event(event)) < Settings().max_record_bytes
