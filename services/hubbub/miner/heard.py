"""A query as the miner keeps it."""

from dataclasses import dataclass
from hashlib import blake2b

from hubbub.events.internal import CleanQuery, Vector
from hubbub.miner.state import saved

MAX_KEPT_CHARS = 500


def digest(*parts: object) -> int:
    """63 bits that depend on the parts alone: the miner's only source of chance."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest()) >> 1


@saved
@dataclass(slots=True)
class Heard:
    id: str
    text: str
    normalised: str
    ts_ms: int | None
    user: str | None


@saved
@dataclass(slots=True)
class Arrival:
    """A query on its way to its pool."""

    heard: Heard
    app: str
    lang: str | None
    handled: bool
    skill: str | None
    vector: Vector | None

    @classmethod
    def of(cls, query: CleanQuery) -> "Arrival":
        heard = Heard(query.id, query.text[:MAX_KEPT_CHARS], query.normalised[:MAX_KEPT_CHARS], query.ts_ms, query.user)
        return cls(heard, query.app, query.lang, query.handled, query.skill, query.vector)
