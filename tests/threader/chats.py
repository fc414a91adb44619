"""Builds encoded chat records without a model: a text's vector is the sum of its words' random vectors."""

from itertools import count
from zlib import crc32

import numpy as np

from hubbub.events.chat import ThreadAssignment
from hubbub.events.internal import CleanMessage, Source
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.stage import Threader

START_MS = 1_772_400_000_000
MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS

_offsets = count()


def next_source():
    return Source(0, next(_offsets))


def message(id, author, text, minute=0.0, *, room="r", model="words", dimensions=64, **fields):
    vector = None
    if len(text) > 2 and fields.get("kind", "text") == "text":
        summed = sum(
            np.random.default_rng(crc32(word.encode())).normal(size=dimensions) for word in text.split() or [""]
        )
        vector = (summed / np.linalg.norm(summed)).astype(np.float16)
    ts_ms = None if minute is None else START_MS + int(minute * MINUTE_MS)
    normalised = "" if vector is None else text
    return CleanMessage(next_source(), id, room, author, text, normalised, ts_ms, vector=vector, model=model, **fields)


def threader(summaries=False, track_changes=False, **settings):
    return Threader(ThreaderSettings(**settings), summaries=summaries, track_changes=track_changes)


def assignments(outputs):
    return {output.id: output for output in outputs if isinstance(output, ThreadAssignment)}


def two_questions():
    """Two people ask unrelated things; what follows can answer either."""
    return [
        message("wifi", "ann", "My wifi drops every ten minutes since the upgrade, does anyone know why?", 0),
        message("pdf", "bob", "How can I merge several PDF files into one from the command line?", 1),
    ]


def stored(stage, entries):
    """Apply the stage's changes to `entries`, as a compacted topic would."""
    for key, value in stage.take_changes().items():
        if value is None:
            entries.pop(key, None)
        else:
            entries[key] = value
    return entries


class Prefers:
    """A scorer that is sure that everything follows texts with one word."""

    name = "prefers"

    def __init__(self, word):
        self.word, self.calls = word, 0

    def score(self, pairs):
        self.calls += 1
        return np.array([0.9999 if self.word in earlier else 0.0001 for earlier, _ in pairs], dtype=np.float32)
