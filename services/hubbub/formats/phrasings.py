"""Writes clusters' phrasings as training data. What users typed stays text in whatever reads it."""

import csv
import io
import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from hubbub.errors import HubbubError
from hubbub.events.skills import SkillCluster

FORMULA_STARTS = tuple("=+-@＝＋－＠")

_INTENT_CHARS = 60
_UNPRINTABLE = regex.compile(r"[\p{Cc}\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
# Rasa has no escape for the brackets that start an entity.
_ROUND_BRACKETS = str.maketrans("[]", "()")
# It also decodes \u escapes before it parses a file, which could bring them back.
_UNICODE_ESCAPE = regex.compile(r"\\(?=[uU])")
_AFTER_A_SEPARATOR = regex.compile(r'(?<=;)(?=[" ]*\L<starts>)', starts=FORMULA_STARTS)


def choose(clusters: Sequence[SkillCluster], ids: Sequence[str]) -> list[SkillCluster]:
    """The clusters with these ids, or without any, those that are alerted or accepted."""
    if not ids:
        if chosen := [cluster for cluster in clusters if cluster.status in ("alerted", "accepted")]:
            return chosen
        raise HubbubError("no cluster is alerted or accepted; name those that you want (`hubbub clusters` lists them)")
    by_id = {cluster.id: cluster for cluster in clusters}
    for wanted in ids:
        if wanted not in by_id:
            if heir := next((cluster for cluster in clusters if wanted in cluster.merged), None):
                raise HubbubError(f"the cluster {wanted} has been merged into {heir.id}")
            raise HubbubError(f"there is no cluster {wanted!r}; `hubbub clusters` lists them")
    return [by_id[wanted] for wanted in dict.fromkeys(ids)]


def as_csv(clusters: Sequence[SkillCluster]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["text", "intent", "cluster_id"])
    for cluster, intent in zip(clusters, _intents(clusters), strict=True):
        writer.writerows(map(_cell, (text, intent, cluster.id)) for text in _lines(cluster))
    return out.getvalue()


def as_rasa(clusters: Sequence[SkillCluster]) -> str:
    examples: dict[str, list[str]] = {}
    for cluster, intent in zip(clusters, _intents(clusters), strict=True):
        texts = (_UNICODE_ESCAPE.sub(r"\\ ", text.translate(_ROUND_BRACKETS)) for text in _lines(cluster))
        examples.setdefault(intent, []).extend(texts)
    lines = ['version: "3.1"', "nlu:"]
    for intent, own in examples.items():
        lines += [f"- intent: {json.dumps(intent, ensure_ascii=False)}", "  examples: |"]
        lines += [f"    - {text}" for text in dict.fromkeys(own)]
    return "\n".join(lines) + "\n"


WRITERS: dict[str, Callable[[Sequence[SkillCluster]], str]] = {"csv": as_csv, "rasa": as_rasa}


def _intents(clusters: Sequence[SkillCluster]) -> list[str]:
    """A missed phrasing goes to its skill, unless people have named it. Unrelated needs never share an intent."""
    slugs = [_name_as_intent(cluster.name) or _slug(cluster.label) or cluster.id for cluster in clusters]
    uses = Counter(slugs)
    return [
        _one_line(cluster.skill)
        if cluster.skill and not cluster.name
        else (slug if cluster.name or uses[slug] == 1 else f"{slug}_{cluster.id}")
        for cluster, slug in zip(clusters, slugs, strict=True)
    ]


def _name_as_intent(name: str | None) -> str | None:
    """A name such as `AddToPlaylist` or `faq/hours` may be that of an intent that exists, so it keeps its spelling."""
    return name if name and regex.fullmatch(r"\w[\w./-]*", name) else None


def _slug(label: str) -> str:
    words = regex.findall(r"\w+", regex.sub("['’]", "", unicodedata.normalize("NFKC", label).lower()))
    return "_".join(words)[:_INTENT_CHARS].strip("_")


def _lines(cluster: SkillCluster) -> list[str]:
    return [line for line in dict.fromkeys(map(_one_line, cluster.phrasings)) if line]


def _one_line(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


def _cell(text: str) -> str:
    """An apostrophe keeps a formula text, also where a spreadsheet splits the line at semicolons."""
    text = _AFTER_A_SEPARATOR.sub("'", text)
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
