"""Reads an assistant's skills and their examples, from Rasa NLU YAML or a table."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from hubbub.errors import HubbubError
from hubbub.events.fields import MAX_NAME_CHARS
from hubbub.events.skills import MAX_KNOWN_EXAMPLES, KnownSkill
from hubbub.formats.phrasings import FORMULA_STARTS

MAX_FILE_BYTES = 64 << 20
MAX_EXAMPLES = 2_000_000

_EXAMPLE_CHARS = 400  # so that an event stays under the size limit of a record
_TITLE_ROWS = 20
# Each in order of preference, without case, spaces and punctuation.
_SKILL_COLUMNS = ("intent", "skill", "intentname", "skillname", "labeltext", "category", "label", "class")
_TEXT_COLUMNS = (
    "text",
    "utterance",
    "example",
    "query",
    "phrase",
    "trainingphrase",
    "phrasing",
    "sentence",
    "question",
)
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[[^\[\]]*\])")


def read_known(paths: Iterable[str | os.PathLike[str]]) -> dict[str, list[str]]:
    """Each skill's examples. Raises HubbubError, naming the file."""
    skills: dict[str, list[str]] = {}
    for path in map(Path, paths):
        try:
            pairs = list(islice(_read(path), MAX_EXAMPLES + 1))
            if not pairs:
                raise HubbubError("it holds no skill with an example")
            if len(pairs) > MAX_EXAMPLES:
                raise HubbubError(f"it holds more than the limit of {MAX_EXAMPLES:,} examples")
        except HubbubError as error:
            raise HubbubError(f"{path}: {error}") from None
        for skill, example in pairs:
            skills.setdefault(skill, []).append(example)
    return skills


def known_events(skills: Mapping[str, Iterable[str]], app: str | None = None) -> list[KnownSkill]:
    """Of a skill with more examples than an event holds, an even spread."""
    events = []
    for skill, examples in skills.items():
        if not all(0 < len(name) <= MAX_NAME_CHARS for name in (skill, app or skill)):
            raise HubbubError(f"the name of a known skill or its app should have 1 to {MAX_NAME_CHARS} characters")
        texts = sorted({text[:_EXAMPLE_CHARS] for text in ([examples] if isinstance(examples, str) else examples)})
        spread = texts[:: max(-(-len(texts) // MAX_KNOWN_EXAMPLES), 1)]
        events.append(KnownSkill(known_skill=skill, examples=spread, app=app))
    return events


def _read(path: Path) -> Iterator[tuple[str, str]]:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise HubbubError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise HubbubError(f"byte {error.start + 1} is not UTF-8; save it as YAML or CSV in UTF-8") from None
    is_yaml = path.suffix.lower() in (".yml", ".yaml") or re.search(r"^nlu:", text, re.MULTILINE)
    return _from_rasa(text) if is_yaml else _one_spelling(list(islice(_from_table(text), MAX_EXAMPLES + 1)))


def _from_rasa(text: str) -> Iterator[tuple[str, str]]:
    import yaml

    try:
        # This loader makes nothing but text, so an intent called `no` or `1.10` keeps its name.
        documents = [_keys(node) for node in yaml.compose_all(text, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        where = f"line {mark.line + 1}: " if (mark := getattr(error, "problem_mark", None)) else ""
        raise HubbubError(f"{where}not YAML: {getattr(error, 'problem', None) or error}") from None
    except RecursionError:
        raise HubbubError("it is nested too deeply to be Rasa NLU data") from None
    sections = [section for keys in documents for section in keys.get("nlu", ())]
    if not sections:
        raise HubbubError('it has no "nlu:" section, so it is not Rasa NLU data')
    for section in sections:
        for item in section.value if section.id == "sequence" else [section] if section.value else ():
            keys = _keys(item)
            if "intent" in keys:
                skill = _scalar(keys["intent"][0], "an intent's name")
                for block in keys.get("examples", ()):
                    yield from ((skill, _ENTITY.sub(r"\1", each)) for each in _examples(block) if each)
            elif not keys.keys() & {"synonym", "regex", "lookup"}:
                raise HubbubError(f'line {item.start_mark.line + 1}: expected "- intent: NAME"')


def _keys(node: Any) -> dict[str, list[Any]]:
    """A mapping's values by key. Files that were joined have a key more than once."""
    values: dict[str, list[Any]] = {}
    for key, value in node.value if node.id == "mapping" else ():
        if key.id == "scalar":
            values.setdefault(key.value, []).append(value)
    return values


def _scalar(node: Any, what: str) -> str:
    if node.id != "scalar" or not node.value.strip():
        raise HubbubError(f"line {node.start_mark.line + 1}: expected {what}")
    return " ".join(node.value.split())


def _examples(block: Any) -> Iterator[str]:
    """A block of lines that start with a dash; or a list, whose items may have `text` and `metadata`."""
    if block.id == "sequence":
        for item in block.value:
            yield _scalar(_keys(item).get("text", [item])[0], "an example; put one that has a colon in quotes")
    elif block.id == "scalar" and (block.style == "|" or "\n" in block.value.strip() or not block.value.strip()):
        for line in map(str.strip, block.value.split("\n")):
            if not line.startswith("#"):
                yield " ".join(line.removeprefix("-").split())
    else:
        raise HubbubError(f'line {block.start_mark.line + 1}: expected "examples: |" and then one example a line')


def _from_table(text: str) -> Iterator[tuple[str, str]]:
    delimiter, header_line, header = _find_header(text)
    skill_column, text_column = (_column(header, names) or 0 for names in (_SKILL_COLUMNS, _TEXT_COLUMNS))
    lines = islice(io.StringIO(text, newline=None), header_line, None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells = [" ".join(cell.split()) for cell in row] + [""] * len(header)
            skill, example, line = cells[skill_column], cells[text_column], header_line + rows.line_num
            if any(cells[len(header) :]):
                raise HubbubError(
                    f"line {line} has more cells than the header; put a text with {delimiter!r} in quotes"
                )
            if example and not skill:
                raise HubbubError(f"line {line} has no {header[skill_column].strip()}; give every row its own")
            if example and list(map(_folded, cells[: len(header)])) != list(map(_folded, header)):
                yield _unguarded(skill), _unguarded(example)
    except csv.Error as error:
        raise HubbubError(f"line {header_line + rows.line_num}: not CSV ({error}); is a quote left open?") from None


def _one_spelling(pairs: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """People type a skill's name in every row, and not always alike. The commonest spelling stands for all."""
    commonest: dict[str, str] = {}
    spellings = {
        skill: commonest.setdefault(unicodedata.normalize("NFKC", skill).casefold().rstrip("."), skill)
        for skill, _ in Counter(skill for skill, _ in pairs).most_common()
    }
    return ((spellings[skill], example) for skill, example in pairs)


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line number and its cells. Titles and empty rows may come before it."""
    for number, line in enumerate(islice(io.StringIO(text, newline=None), _TITLE_ROWS), start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            if _column(cells, _SKILL_COLUMNS) is not None and _column(cells, _TEXT_COLUMNS) is not None:
                return delimiter, number, cells
    raise HubbubError(
        f"it is neither Rasa NLU YAML nor a table whose header names a skill column ({', '.join(_SKILL_COLUMNS)}) "
        f"and a text column ({', '.join(_TEXT_COLUMNS)})"
    )


def _column(header: list[str], names: Iterable[str]) -> int | None:
    folded = [_folded(cell) for cell in header]
    return next((folded.index(form) for name in names for form in (name, name + "s") if form in folded), None)


def _folded(cell: str) -> str:
    return "".join(filter(str.isalpha, cell.casefold()))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from reading a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
