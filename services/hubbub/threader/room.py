"""One room: its messages are placed, edited and deleted, and its threads open and close."""

from collections import OrderedDict
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanMessage
from hubbub.threader.clock import RoomClock
from hubbub.threader.history import MAX_TEXT_CHARS, THREAD_TIMEOUT_MS, History, Link, Utterance, compact
from hubbub.threader.mentions import Mention, nick_change
from hubbub.threader.placing import Placer
from hubbub.threader.state import Journal, Kind
from hubbub.threader.threads import MAX_PARTICIPANTS, Thread
from hubbub.threader.words import code_of

ID_HORIZON_MESSAGES = 10_000
_MAX_ALIASES = 200
_MAX_SAVED_NSP_CALLS = 5.0

ThreadState = Literal["opened", "updated", "closed"]


@dataclass(slots=True)
class Header:
    """A room's counters, which are all that stays of it once it is freed."""

    next_seq: int = 0
    next_turn: int = 0
    sensitivity: float | None = None
    nsp_calls: float = 0.0
    """What is left of the budget, which grows with each message."""
    last_record: int = 0
    last_uptime_ms: int = 0
    clock: RoomClock = field(default_factory=RoomClock)


class Placed(NamedTuple):
    """What is remembered of a message for replies, edits and repeats, long after it stopped being a candidate."""

    seq: int
    turn: int
    thread_id: str
    parent_id: str | None
    confidence: float
    fingerprint: int | None
    """Of the author and text. None once the message is deleted, as a short text could be found from it."""


class ThreadChange(NamedTuple):
    state: ThreadState
    thread_id: str
    thread: Thread


class Room:
    def __init__(self, name: str, header: Header, journal: Journal, with_titles: bool = False) -> None:
        self.name, self.header = name, header
        self.history = History()
        self.threads: dict[str, Thread] = {}
        self.thread_changes: list[ThreadChange] = []
        """For the caller to empty."""
        self._placed: OrderedDict[str, Placed] = OrderedDict()
        self._aliases: OrderedDict[str, tuple[int, int]] = OrderedDict()
        """A new nick's seq and person."""
        self._journal, self._with_titles = journal, with_titles

    def create(self, message: CleanMessage, placer: Placer, sensitivity: float, nsp_budget: float) -> Placed | None:
        """Place a new message. None for a repeat of one that is already placed."""
        fingerprint = code_of(f"{message.author}\n{message.text}")
        if before := self._placed.get(message.id):
            if before.fingerprint in (fingerprint, None):
                return None
            raise RefusedRecordError(
                'the id is taken by another message of the room; to change that, send "op": "edit"'
            )
        header = self.header
        person = self._person(message.author)
        if message.kind == "system":
            self._note_nick_change(message.text)
            placed = Placed(header.next_seq, -1, message.id, None, 1.0, fingerprint)
        else:
            time_ms = header.clock.observe(message.ts_ms, person)
            self._close_silent_threads(person, time_ms)
            said = self._utterance(message, header.next_turn, time_ms, person)
            header.next_turn += 1
            header.nsp_calls = min(header.nsp_calls + nsp_budget, _MAX_SAVED_NSP_CALLS)
            thread_id, parent_id, parent, confidence = self._choose(message, said, placer, sensitivity)
            self._join(message, said, thread_id, parent)
            placed = Placed(header.next_seq, said.turn, thread_id, parent_id, round(confidence, 3), fingerprint)
        self._remember(message.id, placed)
        return placed

    def change(self, message: CleanMessage) -> Placed:
        """Edit or delete a message, which keeps its place."""
        placed = self._placed.get(message.id)
        if placed is None:
            raise RefusedRecordError(
                f"the message to {message.op} is not among the room's last {ID_HORIZON_MESSAGES:,}"
            )
        if placed.fingerprint is None:
            if message.op == "edit":
                raise RefusedRecordError("the message to edit was deleted")
            return placed
        thread = self.threads.get(placed.thread_id) if placed.turn >= 0 else None
        title = thread.title if thread else ""
        if message.op == "delete":
            self._remember(message.id, placed._replace(fingerprint=None))
            self._rewrite(message.id, placed, None)
            if thread and placed.turn >= thread.first_turn:
                thread.size -= 1
                self._save_thread(placed.thread_id, "updated")
        else:
            self._rewrite(message.id, placed, self._utterance(message, placed.turn, 0, self._person(message.author)))
            if thread and thread.title != title:
                self._save_thread(placed.thread_id, "updated")
        return placed

    @property
    def remembered_ids(self) -> int:
        return len(self._placed)

    def close_threads(self) -> None:
        while self.history.entries:
            self._drop(0)

    def forget(self, most_ids: int) -> int:
        """Close the threads and let the oldest ids go, the nicks with the last of them. Returns how many ids went."""
        self.close_threads()
        count = min(most_ids, len(self._placed))
        for _ in range(count):
            self._forget_oldest_id()
        if not self._placed:
            for name in self._aliases:
                self._journal.put((self.name, Kind.ALIAS, name), None)
        return count

    def restore(self, entries: dict[Kind, dict[Any, Any]]) -> None:
        for _, (said, link) in sorted(entries.get(Kind.MESSAGE, {}).items()):
            utterance = Utterance(*said)
            mentions = tuple(map(Mention._make, utterance.mentions))
            self.history.append(replace(utterance, names=tuple(utterance.names), mentions=mentions), Link(*link))
        self.threads = {name: Thread(*content) for name, content in entries.get(Kind.THREAD, {}).items()}
        for name, content in sorted(entries.get(Kind.PLACED, {}).items(), key=lambda entry: entry[1][0]):
            self._placed[name] = Placed(*content)
        for name, (seq, person) in sorted(entries.get(Kind.ALIAS, {}).items(), key=lambda entry: entry[1][0]):
            self._set_alias(name, (seq, person))

    def _utterance(self, message: CleanMessage, turn: int, time_ms: int, person: int) -> Utterance:
        text = message.text[:MAX_TEXT_CHARS].strip()
        names = (message.author_name, message.author) if message.author_name else (message.author,)
        mentions = tuple(self.history.roster.mentions_in(text, person, message.mentions))
        vector = compact(message.vector)
        return Utterance(message.id, turn, time_ms, person, names, text, mentions, vector, code_of(message.model))

    def _rewrite(self, message_id: str, placed: Placed, edited: Utterance | None) -> None:
        """Put an edit, or nothing, in place of a message's words and vector."""
        if (index := self.history.index_of(placed.turn)) is not None:
            before, link = self.history.entries[index]
            said = edited or replace(before, text="", mentions=(), vector=b"")
            said = replace(said, time_ms=before.time_ms, person=before.person, names=before.names)
            self.history.replace(index, said)
            self._journal.put((self.name, Kind.MESSAGE, said.turn), (said, link))
        if (thread := self.threads.get(placed.thread_id)) and message_id in thread.keywords:
            if edited:
                thread.note_words(edited, self.history)
            else:
                del thread.keywords[message_id]
            self._save_thread(placed.thread_id, None)

    def _choose(
        self, message: CleanMessage, said: Utterance, placer: Placer, sensitivity: float
    ) -> tuple[str, str | None, int | None, float]:
        """The thread, the parent's id, the parent's index if it is still in the history, and the confidence."""
        if message.reply_to and message.reply_to != message.id:
            if parent := self._placed.get(message.reply_to):
                return parent.thread_id, message.reply_to, self.history.index_of(parent.turn), 1.0
            return message.reply_to, message.reply_to, None, 1.0  # an unseen parent names the thread
        if message.reply_to or message.id in self.threads:  # it names itself, as in Slack, or its replies came first
            return message.id, None, None, 1.0
        placement = placer.place(self.history, said, sensitivity, self.header.nsp_calls >= 1)
        self.header.nsp_calls -= placement.asked_nsp
        if placement.parent is None:
            return message.id, None, None, placement.confidence
        answered, link = self.history.entries[placement.parent]
        return link.thread_id, answered.id, placement.parent, placement.confidence

    def _join(self, message: CleanMessage, said: Utterance, thread_id: str, parent: int | None) -> None:
        state: ThreadState | None = None
        thread = self.threads.get(thread_id)
        if thread is None:
            thread = self.threads[thread_id] = Thread(said.person, said.turn, message.ts_ms)
            state = "opened"
        link = Link(thread_id, thread.size, thread.starter)
        if parent is not None:
            answered = self.history.entries[parent][0]
            link = link._replace(parent_turn=answered.turn, parent_person=answered.person)
        thread.size += 1
        if message.ts_ms is not None:
            thread.last_ms = max(message.ts_ms, thread.started_ms or message.ts_ms)
        if message.author not in thread.participants and len(thread.participants) < MAX_PARTICIPANTS:
            thread.participants.append(message.author)
        if self._with_titles:
            thread.note_words(said, self.history)
        self._save_thread(thread_id, state or "updated")
        self.history.append(said, link)
        self._journal.put((self.name, Kind.MESSAGE, said.turn), (said, link))
        if (surplus := self.history.surplus()) is not None:
            self._drop(surplus)

    def _save_thread(self, thread_id: str, state: ThreadState | None) -> None:
        thread = self.threads[thread_id]
        self._journal.put((self.name, Kind.THREAD, thread_id), thread)
        if state:
            self.thread_changes.append(ThreadChange(state, thread_id, thread))

    def _drop(self, index: int) -> None:
        """Let a message go. A thread closes when its last message goes."""
        was_last = self.history.rows["is_last_of_thread"][index]
        said, link = self.history.remove(index)
        self._journal.put((self.name, Kind.MESSAGE, said.turn), None)
        if was_last:
            self._journal.put((self.name, Kind.THREAD, link.thread_id), None)
            self.thread_changes.append(ThreadChange("closed", link.thread_id, self.threads.pop(link.thread_id)))

    def _close_silent_threads(self, person: int, time_ms: int) -> None:
        if not self.history.entries:
            return
        rows = self.history.rows
        alone = (rows["person"] == person).all()  # then two of one person's messages in a row must do
        now_ms = min(time_ms, int(rows["time_ms"][-1])) if alone else self.header.clock.agreed_ms
        if now_ms is None:
            return
        recent = self.history.times_ms(now_ms) >= now_ms - THREAD_TIMEOUT_MS
        if not recent[0]:
            threads = self.history.rows["thread"]
            for dropped, index in enumerate(np.flatnonzero(~np.isin(threads, threads[recent])).tolist()):
                self._drop(index - dropped)

    def _remember(self, message_id: str, placed: Placed) -> None:
        self._placed[message_id] = placed
        self._journal.put((self.name, Kind.PLACED, message_id), placed)
        if len(self._placed) > ID_HORIZON_MESSAGES:
            self._forget_oldest_id()

    def _forget_oldest_id(self) -> None:
        message_id, placed = self._placed.popitem(last=False)
        self._journal.put((self.name, Kind.PLACED, message_id), None)
        self._rewrite(message_id, placed, None)  # what can no longer be deleted must not be kept

    def _person(self, author: str) -> int:
        alias = self._aliases.get(author)
        return alias[1] if alias else code_of(author)

    def _note_nick_change(self, text: str) -> None:
        if change := nick_change(text):
            old, new = change
            known = None if old in self._aliases else self.history.roster.person_named(old)
            alias = self.header.next_seq, known or self._person(old)
            if len(self._aliases) == _MAX_ALIASES and new not in self._aliases:
                oldest = next(iter(self._aliases))
                self._set_alias(oldest, None)
                self._journal.put((self.name, Kind.ALIAS, oldest), None)
            self._set_alias(new, alias)
            self._journal.put((self.name, Kind.ALIAS, new), alias)

    def _set_alias(self, name: str, alias: tuple[int, int] | None) -> None:
        if before := self._aliases.pop(name, None):
            self.history.roster.count(name, before[1], -1)
        if alias:
            self._aliases[name] = alias
            self.history.roster.count(name, alias[1], 1)
