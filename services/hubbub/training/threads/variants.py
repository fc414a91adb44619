"""Rewrites labelled IRC logs to look like other chats, so that the ranker does not learn one channel's habits."""

import math
from collections import defaultdict
from dataclasses import replace
from random import Random
from typing import Any, Literal

import regex

from hubbub.ingest.text import is_filler, normalise
from hubbub.training.threads.labelled import Chat, Labelled

Style = Literal["busy", "quiet", "social"]

_MINUTE_MS = 60_000
_LEADING_NAME = regex.compile(r"\s*@?([^\s:,]+)\s*[:,]?\s*")
_NAME = regex.compile(r"[^\s:,.!?@]+")


def _changed(item: Labelled, **fields: Any) -> Labelled:
    return item._replace(message=replace(item.message, **fields))


def _log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def without_leading_nicks(chat: Chat, random: Random | None = None, share: float = 1.0) -> Chat:
    """Take the name of any of the room's people off the front of messages, which then need encoding again."""
    names = {item.message.author.casefold() for item in chat}
    rewritten = []
    for item in chat:
        message = item.message
        found = _LEADING_NAME.match(message.text) if message.kind == "text" else None
        if found and found[1].casefold() in names and (random is None or random.random() < share):
            text = message.text[found.end() :]
            item = _changed(
                item, text=text, normalised="" if is_filler(text) else normalise(text), vector=None, model=""
            )
        rewritten.append(item)
    return rewritten


def with_seconds(chat: Chat, random: Random) -> Chat:
    """Spread each minute's messages over that minute, in order."""
    times_ms = sorted((item.message.ts_ms or 0) + random.randrange(_MINUTE_MS) for item in chat)
    return [_changed(item, ts_ms=ts_ms) for item, ts_ms in zip(chat, times_ms, strict=True)]


def to_the_minute(chat: Chat) -> Chat:
    return [_changed(item, ts_ms=(item.message.ts_ms or 0) // _MINUTE_MS * _MINUTE_MS) for item in chat]


def without_times(chat: Chat) -> Chat:
    return [_changed(item, ts_ms=None) for item in chat]


def spread_out(chat: Chat, random: Random, *, in_spells: bool) -> Chat:
    """A quieter, slower room, in which now and then an answer takes hours.

    Threads start further apart by one factor or, `in_spells`, a few at a time with long silences between.
    """
    spread, stretch = _log_uniform(random, 1, 40), _log_uniform(random, 1, 6) if random.random() < 0.6 else 1
    pause_share, silence_share = random.choice([0, 0.01, 0.03]), random.uniform(0.2, 0.8)
    last: dict[str | None, tuple[int, float]] = {}
    first_ms = chat[0].message.ts_ms or 0
    start_ms: float = first_ms
    starters = {item.thread: item.message.author for item in reversed(chat)}
    answered = set()
    moved = []
    for item in chat:
        ts_ms = item.message.ts_ms or 0
        if item.thread in last:
            before_ms, moved_ms = last[item.thread]
            gap_ms = (ts_ms - before_ms) * stretch
            is_first_answer = item.thread not in answered and item.message.author != starters[item.thread]
            if is_first_answer:
                answered.add(item.thread)
            if random.random() < pause_share * (6 if is_first_answer else 1):
                gap_ms += _log_uniform(random, 10, 360) * _MINUTE_MS
            moved_ms += min(gap_ms, 600 * _MINUTE_MS)
        elif in_spells:
            minutes = (30, 500) if random.random() < silence_share else (1, 20)
            moved_ms = start_ms = start_ms + _log_uniform(random, *minutes) * _MINUTE_MS
        else:
            moved_ms = first_ms + (ts_ms - first_ms) * spread * stretch
        last[item.thread] = ts_ms, moved_ms
        moved.append(_changed(item, ts_ms=int(moved_ms)))
    return sorted(moved, key=lambda item: item.message.ts_ms or 0)


def mostly_answered(chat: Chat, random: Random) -> Chat:
    """Leave out most threads in which one person spoke alone, as among friends few remarks go unanswered."""
    speakers: dict[str | None, set[str]] = defaultdict(set)
    for item in chat:
        speakers[item.thread].add(item.message.author)
    kept = {thread for thread, people in speakers.items() if len(people) > 1 or random.random() < 0.2}
    return [item for item in chat if item.thread in kept]


def with_people_chiming_in(chat: Chat, random: Random) -> Chat:
    """Hand some answers to bystanders: support is mostly one to one, but social talk draws in whoever is there."""
    people, share = sorted({item.message.author for item in chat}), random.uniform(0.1, 0.7)
    starters: dict[str | None, str] = {}
    latest: dict[str | None, tuple[str, str]] = {}
    rewritten = []
    for item in chat:
        author = item.message.author
        before, stand_in = latest.get(item.thread, ("", ""))
        if author != before:  # a run of one person's messages stays one person's
            is_starter = starters.setdefault(item.thread, author) == author
            stand_in = random.choice(people) if random.random() < share / (4 if is_starter else 1) else author
        latest[item.thread] = author, stand_in
        rewritten.append(_changed(item, author=stand_in))
    return rewritten


def terser(chat: Chat, random: Random) -> Chat:
    """Cut messages short and drop some question marks, as on a phone. Vectors are kept as they are."""
    kept_share, marked_share = random.uniform(0.25, 1), random.uniform(0.5, 1)
    rewritten = []
    for item in chat:
        words = item.message.text.replace("?", "").split()
        mark = "?" if "?" in item.message.text and random.random() < marked_share else ""
        rewritten.append(_changed(item, text=" ".join(words[: math.ceil(len(words) * kept_share)]) + mark))
    return rewritten


def among_regulars(chat: Chat, random: Random) -> Chat:
    """A small community, in which the same few people both ask and answer. Vectors are kept as they are."""
    threads_of: dict[str, set[str | None]] = defaultdict(set)
    for item in chat:
        threads_of[item.message.author].add(item.thread)
    people = list(threads_of)
    regulars = random.sample(people, min(len(people), random.randint(6, 24)))
    taken = {name: set(threads_of[name]) for name in regulars}
    renamed = {name: name for name in regulars}
    for name in people:
        if name not in renamed:  # two people of one thread stay two
            free = [regular for regular in regulars if not taken[regular] & threads_of[name]]
            renamed[name] = random.choice(free) if free else name
            taken.setdefault(renamed[name], set()).update(threads_of[name])
    in_text = {old.casefold(): new for old, new in renamed.items()}
    return [
        _changed(
            item,
            author=renamed[item.message.author],
            text=_NAME.sub(lambda word: in_text.get(word[0].casefold(), word[0]), item.message.text),
        )
        for item in chat
    ]


def as_new_rooms(chat: Chat, random: Random) -> list[Chat]:
    """Deal the threads, in order, into rooms of a few each, which show how a room looks when it is nearly empty."""
    rooms: list[Chat] = []
    room_of: dict[str | None, Chat] = {}
    places = 0
    for item in chat:
        if item.thread not in room_of:
            if not places:
                rooms.append([])
                places = round(_log_uniform(random, 2, 40))
            room_of[item.thread] = rooms[-1]
            places -= 1
        room_of[item.thread].append(item)
    return rooms


def variants(chat: Chat, random: Random, style: Style, *, nickless: bool) -> list[Chat]:
    """The chat as one or more rooms of that style."""
    if nickless:
        chat = without_leading_nicks(chat, random, share=random.choice([1, 1, 0.9, 0.9 if style == "social" else 0.6]))
    if style == "busy":
        rooms = [with_seconds(chat, random) if random.random() < 0.15 else chat]
    else:
        chat = [item for item in chat if item.thread is not None and item.message.kind != "system"]
        if style == "social":
            chat = terser(with_people_chiming_in(mostly_answered(chat, random), random), random)
        if not chat:
            return []
        chat = spread_out(with_seconds(chat, random), random, in_spells=style == "social" or random.random() < 0.4)
        if style == "social" or random.random() < 0.7:
            chat = among_regulars(chat, random)
        if random.random() < 0.5:
            chat = to_the_minute(chat)
        rooms = as_new_rooms(chat, random) if random.random() < 0.4 else [chat]
    return [without_times(room) if random.random() < 0.04 else room for room in rooms]
