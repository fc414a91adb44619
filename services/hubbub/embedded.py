"""The embedded driver: calls the stages in order, in one process, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from hubbub.encoder.stage import add_vectors
from hubbub.errors import RefusedRecordError
from hubbub.events.chat import ThreadAssignment
from hubbub.events.codecs import JSON
from hubbub.events.internal import CleanDecision, CleanMessage, CleanQuery, QueryRecord, Source, SourceStatus
from hubbub.events.skills import SkillAlert, SkillCluster
from hubbub.formats.jsonl import Batch, Refused
from hubbub.ingest.stage import Dropped, Ingest
from hubbub.models.loading import load_encoder, load_nsp, load_query_encoder
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings import Settings
from hubbub.threader.stage import Refusal, Threader

if TYPE_CHECKING:
    from hubbub.miner.stage import Miner

RecordT = TypeVar("RecordT")

_END = SourceStatus(0, 1, idle=True, settled=True)
_LONG_STEP_MS = 6 * 3_600_000


class Placed(NamedTuple):
    message: CleanMessage
    assignment: ThreadAssignment


class _TimeOrder:
    """Notices an export that runs backward, which is otherwise valid and would give poor answers without a word."""

    def __init__(self) -> None:
        self._last_ms: int | None = None
        self._forward_steps = self._backward_steps = self._long_backward_steps = 0

    def observe(self, ts_ms: int | None) -> None:
        if ts_ms is None:
            return
        if self._last_ms is not None:
            self._forward_steps += ts_ms > self._last_ms
            self._backward_steps += ts_ms < self._last_ms
            self._long_backward_steps += ts_ms < self._last_ms - _LONG_STEP_MS
        self._last_ms = ts_ms

    @property
    def is_newest_first(self) -> bool:
        return self._backward_steps > 3 * (self._forward_steps + 1)

    @property
    def is_unsorted(self) -> bool:
        return not self.is_newest_first and self._long_backward_steps > 10 + self._forward_steps / 50


class _Pipeline:
    """Models are loaded for the first usable record, so that the wrong file fails before any download."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ingest = Ingest(settings)
        self._order = _TimeOrder()
        self._repeats = 0

    def notices(self) -> Iterator[str]:
        """What the user should know about the input so far, although no line of it was at fault."""
        if self._order.is_newest_first:
            yield "the input runs newest first, but is read as oldest first; reverse it, for example with `tac`"
        if self._repeats:
            yield f"records left out because their id had come before: {self._repeats:,}"

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return load_encoder(self._settings)


class ChatPipeline(_Pipeline):
    def process(self, batch: Batch) -> list[Placed | Refused]:
        """One result for each line, in input order, but none for a change of sensitivity or an exact repeat."""
        ingested = _ingest_each(self._ingest.chat, batch)
        records = [record for record in ingested if not isinstance(record, Refused)]
        if records:
            add_vectors(records, self._encoder)
        answers = iter(self._threader.process_each(records) if records else [])
        results: list[Placed | Refused] = []
        for record in ingested:
            if isinstance(record, Refused):
                results.append(record)
                continue
            for answer in next(answers):
                if isinstance(answer, ThreadAssignment) and isinstance(record, CleanMessage):
                    self._order.observe(record.ts_ms)
                    results.append(Placed(record, answer))
                elif isinstance(answer, Refusal):
                    results.append(Refused(record.source.offset, answer.reason))
        if records:
            self._repeats = self._threader.repeats
        return results

    @cached_property
    def _threader(self) -> Threader:
        return Threader(self._settings, lambda: load_nsp(self._settings), lambda: self._encoder)


class QueryPipeline(_Pipeline):
    def __init__(self, settings: Settings, *, keep_assignments: bool = False) -> None:
        super().__init__(settings)
        self.counts = dict.fromkeys(["handled", "unhandled", "noise", "ignored"], 0)
        self._keep_assignments = keep_assignments
        self._dropped_ids: list[str] = []
        self._decided_ids: set[str] = set()
        self._has_mined = False
        self._lines_before = self._last_offset = 0

    def notices(self) -> Iterator[str]:
        yield from super().notices()
        if self._order.is_unsorted:
            yield 'the queries are not in order of time, so bursts and trends cannot be trusted; sort them by "ts"'

    def expect_decisions(self, batches: Iterable[Batch]) -> None:
        """Before any input, a look at the decisions that will follow the log, so that their clusters last till then."""
        for batch in batches:
            for record in _ingest_each(Ingest(self._settings).query, batch):
                if isinstance(record, CleanDecision):
                    self._decided_ids.update(filter(None, [record.cluster_id, record.into]))

    def next_input(self) -> None:
        """The batches that follow come from another file, whose lines are numbered from 1 again."""
        self._lines_before = self._last_offset

    def process(self, batch: Batch) -> list[SkillAlert | Refused]:
        """The batch's refused lines, then the alerts that it raised. Lines are queries, decisions or known skills."""
        refused: list[Refused] = []
        records: list[QueryRecord] = []
        for record in _ingest_each(self._ingest.query, batch):
            if isinstance(record, Refused):
                refused.append(record)
            elif isinstance(record, Dropped):
                self.counts[record.reason] += 1
                if self._keep_assignments:
                    self._dropped_ids.append(record.id)
            else:
                self._last_offset = self._lines_before + record.source.offset
                record.source = Source(0, self._last_offset)
                if isinstance(record, CleanQuery):
                    self.counts["handled" if record.handled else "unhandled"] += 1
                    self._order.observe(record.ts_ms)
                elif isinstance(record, CleanDecision):
                    records.append(_END)  # it was made on the report of a log that ended here
                records.append(record)
        if not records:
            return list(refused)
        add_vectors(records, self._encoder)
        outputs, self._has_mined = self._miner.outputs(records), True
        self._repeats = self._miner.counts["repeated"]

        from hubbub.miner.stage import Refusal as MinerRefusal

        for refusal in (output for output in outputs if isinstance(output, MinerRefusal)):
            refused.append(Refused(refusal.record.source.offset - self._lines_before, refusal.reason))
        return [*sorted(refused), *(output for output in outputs if isinstance(output, SkillAlert))]

    def finish(self) -> list[SkillAlert]:
        """Close the last window."""
        return self._miner.process([_END]) if self._has_mined else []

    def findings(self) -> list[SkillAlert]:
        """The alerts with their findings' totals for the whole input, the most important first."""
        from hubbub.miner.ranking import rank_alerts

        return rank_alerts(self._miner.findings()) if self._has_mined else []

    def standing(self, alerts: list[SkillAlert]) -> list[SkillAlert]:
        """Those of the alerts whose clusters have not been dismissed."""
        return self._miner.standing(alerts) if alerts else []

    def clusters(self) -> list[SkillCluster]:
        from hubbub.miner.ranking import rank_clusters

        return rank_clusters(self._miner.clusters()) if self._has_mined else []

    def assignments(self) -> Iterator[tuple[str, str | None]]:
        """Each unhandled query's id and final cluster, then the dropped queries, which have none."""
        if self._has_mined:
            yield from self._miner.assignments()
        yield from ((query_id, None) for query_id in self._dropped_ids)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return load_query_encoder(self._settings)

    @cached_property
    def _miner(self) -> "Miner":
        from hubbub.miner.stage import Miner  # brings in SciPy, which threading does not need

        miner = Miner(self._settings, self._encoder, keep_assignments=self._keep_assignments, keep_totals=True)
        miner.expect_decisions(self._decided_ids)
        return miner


def _ingest_each(ingest: Callable[[bytes, Source, str], RecordT], batch: Batch) -> list[RecordT | Refused]:
    records: list[RecordT | Refused] = []
    for line in batch:
        if isinstance(line, Refused):
            records.append(line)
            continue
        try:
            records.append(ingest(line.value, Source(0, line.number), JSON))
        except RefusedRecordError as error:
            records.append(Refused(line.number, str(error)))
    return records
