"""A bounded sample of a query log's distinct wordings, by the skill that handled them."""

from dataclasses import dataclass, field
from heapq import nsmallest

from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanQuery, Source
from hubbub.formats.jsonl import Batch, Refused
from hubbub.ingest.stage import Ingest
from hubbub.miner.heard import digest

_PER_SKILL = 200
_UNHANDLED = 10_000
_SKILLS = 2_000


@dataclass
class Sample:
    """The texts with the smallest digests: a fair draw, whatever their order and however often each comes."""

    size: int
    _texts: set[str] = field(default_factory=set)

    def add(self, text: str) -> None:
        self._texts.add(text)
        if len(self._texts) >= 2 * self.size:
            self._texts = set(self.texts())

    def texts(self) -> list[str]:
        return nsmallest(self.size, self._texts, key=digest)


class Wordings:
    def __init__(self, ingest: Ingest) -> None:
        self._ingest = ingest
        self.handled: dict[str, Sample] = {}
        self.unhandled = Sample(_UNHANDLED)

    def read(self, batch: Batch) -> list[Refused]:
        """Take in a batch of lines, and return those that are refused."""
        refused = []
        for line in batch:
            if isinstance(line, Refused):
                refused.append(line)
                continue
            try:
                query = self._ingest.query(line.value, Source(0, line.number))
            except RefusedRecordError as error:
                refused.append(Refused(line.number, str(error)))
                continue
            if isinstance(query, CleanQuery) and query.normalised:
                self._add(query)
        return refused

    def _add(self, query: CleanQuery) -> None:
        if not query.handled:
            self.unhandled.add(query.normalised)
        elif query.skill is not None and (query.skill in self.handled or len(self.handled) < _SKILLS):
            self.handled.setdefault(query.skill, Sample(_PER_SKILL)).add(query.normalised)
