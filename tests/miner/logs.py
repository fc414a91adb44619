"""Made-up query logs whose meaning is known: a text is a topic's name and one word of its own."""

import random
import zlib
from dataclasses import replace
from functools import cache

import numpy as np

from hubbub.encoder.stage import add_vectors
from hubbub.events.internal import CleanQuery, Source, SourceStatus
from hubbub.miner.stage import Miner
from hubbub.settings.miner import MinerSettings

HOUR = 3_600_000
START = 1_772_409_600_000
END = SourceStatus(0, 1, idle=True)
SKILLS = ["weather", "alarm", "music", "timer", "lights", "trains"]


@cache
def _direction(word):
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=192)
    return vector / np.linalg.norm(vector)


class WordEncoder:
    name = "words"

    def __init__(self):
        self.encoded = 0

    def encode(self, texts):
        self.encoded += len(texts)
        sums = np.array([sum(map(_direction, text.split())) for text in texts], np.float32)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


class Log:
    def __init__(self, seed=0):
        self.chance = random.Random(seed)
        self.queries = []

    def word(self):
        return "".join(self.chance.choices("abcdefghijklmnopqrstuvwxyz", k=6))

    def ask(self, topic, count, hours=(0, 72), *, handled=False, **fields):
        """Add queries at random times. Without a topic they are noise."""
        for _ in range(count):
            text = fields.get("text") or f"{topic or self.word()} {self.word()}"
            query = CleanQuery(
                source=Source(0, 0),
                id=f"{topic}-{len(self.queries)}",
                app="app",
                lang=None,
                text=text,
                normalised=text,
                ts_ms=START + int(self.chance.uniform(*hours) * HOUR),
                user=f"u{self.chance.randrange(10_000)}",
                skill=topic if handled else None,
                handled=handled,
            )
            self.queries.append(replace(query, **fields))
        return self

    def usual(self, hours=(0, 72), each=72):
        for skill in SKILLS:
            self.ask(skill, each, hours, handled=True)
        return self.ask(None, each // 2, hours)

    def records(self):
        add_vectors(self.queries, WordEncoder())
        return numbered(sorted(self.queries, key=lambda query: query.ts_ms or 0))


def numbered(queries):
    return [replace(query, source=Source(0, n)) for n, query in enumerate(queries)]


def eventful():
    """Three days with one finding of each kind, and a second new skill that starts late."""
    log = Log().usual().ask("parcel", 60).ask("taxi", 30, (40, 72)).ask("lights", 40)
    return log.ask("trains", 60, (50, 54), handled=True).records()


EVENTFUL_FINDINGS = [
    ("burst", "trains"),
    ("new_skill", "parcel"),
    ("new_skill", "taxi"),
    ("uncovered_phrasing", "lights"),
]


def miner(**settings):
    return Miner(MinerSettings(**settings), WordEncoder(), keep_assignments=True)


def mine(records, **settings):
    return miner(**settings).process([*records, END])


def findings(alerts):
    """Each alert's kind and the topic of most of its examples."""
    topics = ([example.id.split("-")[0] for example in alert.examples] for alert in alerts)
    return sorted((alert.kind, max(each, key=each.count)) for alert, each in zip(alerts, topics, strict=True))
