"""The Python API, over the same pipelines as the commands. `hubbub` exports its names."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from hubbub.embedded import ChatPipeline, QueryPipeline
from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.chat import ThreadAssignment
from hubbub.events.fields import Event
from hubbub.events.skills import SkillAlert, SkillCluster
from hubbub.formats.jsonl import Batch, Line, Refused, read_batches
from hubbub.settings import Settings

Record = Mapping[str, Any] | Event | str | bytes
"""An event as a dict, a model or JSON."""
Records = str | os.PathLike[str] | Iterable[Record]
"""The path of a JSON Lines file, plain or gzipped, or the events themselves."""
OnRefused = Callable[[Refused], object]

ResultT = TypeVar("ResultT")

_BATCH_RECORDS = 1024


@dataclass(frozen=True)
class SkillReport:
    alerts: list[SkillAlert]
    """As they were raised, the most important first. Those of dismissed clusters are left out."""
    findings: list[SkillAlert]
    """The alerts with their findings' totals for the whole log, which is what both lists are ranked by."""
    clusters: list[SkillCluster]
    """Their state at the end, the most important first."""
    assignments: list[tuple[str, str | None]]
    """Each unhandled or dropped query's id and final cluster id, None for noise. Empty unless asked for."""

    def export(self, format: Literal["csv", "rasa"], cluster_ids: Iterable[str] = ()) -> str:
        """The phrasings of these clusters, or else of all that are alerted or accepted, as CSV or Rasa NLU YAML."""
        from hubbub.formats import phrasings

        return phrasings.WRITERS[format](phrasings.choose(self.clusters, list(cluster_ids)))


def threads(messages: Records, *, on_refused: OnRefused | None = None, **settings: Any) -> Iterator[ThreadAssignment]:
    """Yield each message's place, in input order.

    A record that cannot be used goes to `on_refused`, or without one raises RefusedRecordError.
    An iterable is read a batch ahead; for messages that are still arriving, use LiveChat.
    """
    chosen = Settings(**settings)
    pipeline = ChatPipeline(chosen)
    results = _results(pipeline.process, pipeline.notices, _batches(messages, chosen), on_refused)
    return (placed.assignment for placed in results)


def skills(
    queries: Records,
    *,
    known: str | os.PathLike[str] | Mapping[str, Iterable[str]] | None = None,
    decisions: Records = (),
    assignments: bool = False,
    on_refused: OnRefused | None = None,
    **settings: Any,
) -> SkillReport:
    """Mine a query log. A record that cannot be used is treated as in `threads`.

    `known` gives the assistant's skills: a Rasa NLU or CSV file, or each skill's examples by its name.
    `decisions` may come from a run on an earlier, shorter state of the log.
    """
    from hubbub.formats.known import known_events, read_known

    chosen = Settings(**settings)
    pipeline = QueryPipeline(chosen, keep_assignments=assignments)
    listed = known_events(read_known([known]) if isinstance(known, str | os.PathLike) else known or {})
    alerts: list[SkillAlert] = []
    decided = list(_batches(decisions, chosen))
    pipeline.expect_decisions(decided)
    inputs = (_batches(listed, chosen), tuple), (_batches(queries, chosen), pipeline.notices), (decided, tuple)
    for batches, notices in inputs:
        pipeline.next_input()
        alerts += _results(pipeline.process, notices, batches, on_refused)
    alerts, findings = pipeline.standing(alerts + pipeline.finish()), pipeline.findings()
    ranks = {finding.id: rank for rank, finding in enumerate(findings)}
    alerts.sort(key=lambda alert: ranks.get(alert.id, len(ranks)))
    assigned = list(pipeline.assignments()) if assignments else []
    return SkillReport(alerts, findings, pipeline.clusters(), assigned)


class LiveChat:
    """Threads messages one at a time, for any number of rooms. Use it from one thread."""

    def __init__(self, **settings: Any) -> None:
        self._pipeline = ChatPipeline(Settings(**settings))
        self._count = 0

    def add(self, message: Record) -> ThreadAssignment | None:
        """The message's place; None for a change of sensitivity or an exact repeat. Raises RefusedRecordError."""
        self._count += 1
        for result in self._pipeline.process([_as_line(self._count, message)]):
            if isinstance(result, Refused):
                raise RefusedRecordError(result.reason)
            return result.assignment
        return None


def _results(
    process: Callable[[Batch], list[ResultT | Refused]],
    notices: Callable[[], Iterable[str]],
    batches: Iterable[Batch],
    on_refused: OnRefused | None,
) -> Iterator[ResultT]:
    for batch in batches:
        for result in process(batch):
            if not isinstance(result, Refused):
                yield result
            elif on_refused is None:
                raise RefusedRecordError(str(result))
            else:
                on_refused(result)
    for notice in notices():
        warnings.warn(notice, stacklevel=3)


def _batches(records: Records, settings: Settings) -> Iterator[Batch]:
    if isinstance(records, str | os.PathLike):
        yield from read_batches(records, settings.max_record_bytes)
        return
    if isinstance(records, Mapping | Event) or hasattr(records, "columns"):  # iterating these gives field names
        raise HubbubError('give a path or a list of events; for a pandas DataFrame, that is frame.to_dict("records")')
    numbered = enumerate(records, start=1)
    while taken := list(islice(numbered, _BATCH_RECORDS)):
        yield [_as_line(number, record) for number, record in taken if not _is_empty_line(record)]


def _is_empty_line(record: Record) -> bool:
    return isinstance(record, str | bytes) and not record.strip()


def _as_line(number: int, record: Record) -> Line | Refused:
    try:
        if isinstance(record, str):
            return Line(number, record.encode())
        return Line(number, record if isinstance(record, bytes) else to_json(record, fallback=_as_plain_value))
    except (PydanticSerializationError, ValueError) as error:
        return Refused(number, f"cannot be written as JSON: {error}")


def _as_plain_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's numbers and arrays
