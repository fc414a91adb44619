"""The signals from which the ranker tells which earlier message a new one answers.

They are computed for the whole history and then read off for the likeliest candidates. Most are cues:
yes-or-no facts about a message, such as "the speaker wrote it". Each cue is reported for the candidate,
for what came after it, for its thread and for its author.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.threader.history import THREAD_TIMEOUT_MS, History, Rows, Utterance
from hubbub.threader.mentions import MARKED
from hubbub.threader.words import COMMAND, LENGTH, QUESTION

MAX_CANDIDATES = 31
_PACE_MESSAGES = 24
_SPELL_MINUTES = 15

Floats = NDArray[np.float32]

MINE, BY_ADDRESSEE, TO_ME = 0, 1, 2
"""Positions of the cues that are read singly."""


class Signals(NamedTuple):
    candidates: NDArray[np.intp]
    """Indices into the history, oldest first."""
    pairs: Floats
    """[candidates, signals]"""
    message: Floats
    """[signals] about the new message and the room."""
    same_thread: Floats
    """[candidates, candidates]"""
    vectors: Floats
    """[candidates + 1, dimensions] of unit length, the new message last; zero where there is none."""
    leisure: float
    """From 0 to 1: how far the room is both slow and one where people seldom name whom they answer."""


def signals_for(history: History, said: Utterance) -> Signals | None:
    """None where no open thread is left to join."""
    age_ms = said.time_ms - history.times_ms(said.time_ms)
    rows = history.rows
    if not len(rows) or age_ms[-1] > THREAD_TIMEOUT_MS:
        return None
    minutes = (age_ms / 60_000).astype(np.float32)
    distance = (said.turn - rows["turn"]).astype(np.float32)
    cues = _cues(rows, said)
    since = cues[:, ::-1].cumsum(axis=1)[:, ::-1] - cues
    latest = cues * (since == 0)
    vectors, likeness = _likeness(history, said)

    # A cheap guess picks the candidates, of which the true parent is one 99 times in 100.
    promise = (cues[:7] / (1 + since[:7])).max(axis=0) * 2.5 + 0.7 * rows["is_last_of_thread"]
    promise += 2 * likeness[0] + 0.5 * likeness[2] - np.log(distance)
    if age_ms[0] > THREAD_TIMEOUT_MS:
        is_open = np.isin(rows["thread"], rows["thread"][age_ms <= THREAD_TIMEOUT_MS])
        promise[~is_open] = -np.inf
    picked = np.sort(np.argsort(-promise, kind="stable")[: min(MAX_CANDIDATES, np.isfinite(promise).sum())])

    def matching(column: str, other: str) -> Floats:
        """[candidates, messages]: whether the candidate's `column` equals the message's `other`."""
        matches: Floats = (rows[column][picked, None] == rows[other].copy()).astype(np.float32)
        return matches

    in_thread, by_author = matching("thread", "thread"), matching("person", "person")
    to_author, answers = matching("person", "to"), matching("turn", "parent_turn")
    later = np.arange(len(rows)) > picked[:, None]
    fresh = np.exp2(distance / -8)
    mine, to_me = cues[MINE], cues[TO_ME]
    counted = np.array([np.ones_like(fresh), fresh, mine, mine * fresh, to_me * fresh, cues[BY_ADDRESSEE]])
    relations = np.array([in_thread, in_thread * later, by_author, by_author * later, to_author, to_author * later])
    thread_end = len(rows) - 1 - in_thread[:, ::-1].argmax(axis=1)
    starter, position = rows["starter"][picked], rows["position"][picked]
    pace = max(float(minutes[-_PACE_MESSAGES:][0]) / min(len(rows), _PACE_MESSAGES), 0.1)
    gaps = minutes - np.append(minutes[1:], np.float32(0))  # from each message to the next
    own_minutes, own_distance = minutes[picked], distance[picked]
    before = np.maximum(picked - 1, 0)

    counts = np.concatenate(
        [
            (counted @ relations.swapaxes(1, 2)).reshape(-1, len(picked)),
            counted[[0, 2]] @ answers.T,
            since[:5, picked],
            cues[1:5] @ in_thread.T,
            [
                own_distance,
                distance[thread_end],
                own_minutes,
                minutes[thread_end],
                own_minutes / pace,
                minutes[thread_end] / pace,
                minutes[before] - own_minutes,
                np.maximum.accumulate(gaps[::-1])[::-1][picked],
                position,
                rows["position"][thread_end],
                (in_thread * by_author).sum(axis=1),
                in_thread @ rows["traits"][:, QUESTION],
                in_thread @ (rows["parent_person"] != rows["person"]),
            ],
        ],
        dtype=np.float32,
    )
    flags = [
        own_distance == 1,
        own_distance == 2,
        np.exp2(-own_minutes),
        thread_end == picked,
        position == 0,
        starter == said.person,
        starter == rows["person"][picked],
        starter == (said.mentions[0].person if said.mentions else 0),
        rows["parent_person"][picked] == rows["person"][picked],
        (rows["person"][before] == rows["person"][picked]) & (picked > 0),
        (in_thread * by_author).sum(axis=1) == in_thread.sum(axis=1),  # nobody else has answered
        matching("to", "person") @ fresh,
        (matching("to", "person") * in_thread).max(axis=1),
    ]
    pairs = np.concatenate(
        [
            np.log1p(counts),
            flags,
            cues[:, picked],
            latest[:, picked],
            latest @ in_thread.T,
            likeness[:, picked],
            likeness @ (in_thread / in_thread.sum(axis=1, keepdims=True)).T,
            (likeness[::2, None] * in_thread).max(axis=2),
            likeness[::2] @ (by_author / by_author.sum(axis=1, keepdims=True)).T,
            rows["traits"][picked].T,
        ],
        dtype=np.float32,
    )
    message = _about_message(rows, said, cues, latest, likeness, minutes, gaps, distance, pace)
    naming_share = np.count_nonzero(rows["to"]) / len(rows)
    leisure = min(max(2 - 8 * naming_share, 0), 1) * min(max(pace - 0.5, 0), 1)
    return Signals(picked, pairs.T, message, in_thread[:, picked], vectors[np.append(picked, -1)], leisure)


def _cues(rows: Rows, said: Utterance) -> Floats:
    """[cues, messages]. "I" is the new message's speaker."""
    person, to, also_to = rows["person"].copy(), rows["to"].copy(), rows["also_to"].copy()
    parent_person = rows["parent_person"].copy()
    addressee, *others = [mention.person for mention in said.mentions] or [-1]
    mine, to_me, by_addressee = person == said.person, to == said.person, person == addressee
    answers_me = (parent_person == said.person) & ~mine

    def last(people: NDArray[np.int64], where: NDArray[np.bool_]) -> int:
        found = people[where]
        return int(found[-1]) if len(found) else -1

    partner = last(to, mine & (to != 0))
    by_others = np.zeros_like(mine)
    for other in others:
        by_others |= person == other
    return np.array(
        [
            mine,
            by_addressee,
            to_me | (also_to == said.person),
            answers_me,
            (to == addressee) | (also_to == addressee),
            person == partner,
            by_others,
            person == last(person, to_me),
            person == last(parent_person, mine & (parent_person != said.person) & (parent_person != 0)),
            mine & (to == addressee),
            by_addressee & to_me,
            by_addressee & (to == 0),
            to == partner,
        ],
        dtype=np.float32,
    )


def _likeness(history: History, said: Utterance) -> tuple[Floats, Floats]:
    """Unit vectors, the new message's last, and [measures, messages] of how alike it and each message are."""
    rows = history.rows
    present = np.append(rows["model"] == said.model, bool(said.vector))  # never compare two models' vectors
    sample = said.vector or history.entries[int(present.argmax())][0].vector
    vectors = np.zeros((len(rows) + 1, len(sample)), dtype=np.float32)
    width = min(vectors.shape[1], rows["vector"].shape[1])
    vectors[:-1, :width] = rows["vector"][:, :width]
    if said.vector:
        vectors[-1] = np.frombuffer(said.vector, dtype=np.int8)
    vectors *= (present / np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1)))[:, None].astype(np.float32)
    likeness = np.zeros((5, len(rows)), dtype=np.float32)
    if not said.vector:
        return vectors, likeness

    # Cosines are taken around the room's mean: what all its messages share, such as their language, says nothing.
    mean = present.astype(np.float32) @ vectors / np.float32(present.sum() + 2)
    to_mean, mean_square = vectors @ mean, mean @ mean
    lengths = np.sqrt(np.maximum(1 - 2 * to_mean + mean_square, 1e-4))
    centred = (vectors @ vectors[-1] - to_mean - to_mean[-1] + mean_square) / (lengths * lengths[-1]) * present
    likeness[0] = centred[:-1]
    likeness[1] = np.maximum(centred[:-1], 0) ** 2

    if said.terms:
        shared = history.holding(said.term_bits)
        # A word says more the fewer messages hold it and the longer it is.
        rarity = 1 / np.maximum(shared.sum(axis=0), 1)
        size = np.array([len(term.encode()) for term in said.terms], dtype=np.float32) / 7
        likeness[2] = np.log1p(shared @ (np.sqrt(rarity) * size * size))
        likeness[3] = (shared * (rarity * size)).max(axis=1)
        likeness[4] = shared.sum(axis=1) / np.sqrt(len(said.terms) * np.maximum(rows["term_count"], 1))
    return vectors, likeness


def _about_message(
    rows: Rows,
    said: Utterance,
    cues: Floats,
    latest: Floats,
    likeness: Floats,
    minutes: Floats,
    gaps: Floats,
    distance: Floats,
    pace: float,
) -> Floats:
    recent, mine = rows[-_PACE_MESSAGES:], cues[MINE]
    addressing = (rows["to"] != 0).astype(np.float32)
    seen = latest[:5].sum(axis=1)
    spell = recent[int((minutes[-_PACE_MESSAGES:] > _SPELL_MINUTES).sum()) :]
    counts = [
        len(spell),
        len(set(spell["person"].tolist())),
        len(set(spell["thread"].tolist())),
        float(np.sort(gaps)[len(gaps) // 2]),
        float(gaps[-6:].max()),
        float((gaps > _SPELL_MINUTES).sum()),
        len(rows) / len(set(rows["person"].tolist())),
        *cues[:5].sum(axis=1).tolist(),
        *(latest[:5] @ distance).tolist(),
        *(latest[:3] @ minutes).tolist(),
        float(minutes[-1]),
        pace,
        min(len(rows), _PACE_MESSAGES),
        len(set(recent["person"].tolist())),
        len(set(recent["person"][-8:].tolist())),
        len(set(recent["thread"].tolist())),
    ]
    my_count = float(mine.sum()) + 1
    habits = [
        float(addressing[-48:].sum()) / (min(len(rows), 48) + 2),
        float(addressing @ mine) / my_count,
        float(rows["traits"][:, LENGTH].sum() + said.traits[LENGTH]) / (len(rows) + 1),
        float(rows["traits"][:, QUESTION] @ mine) / my_count,
        float(rows["traits"][:-1, COMMAND] @ mine[1:]) / my_count,  # a bot speaks after commands
        float((rows["starter"] == said.person) @ mine) / my_count,
        bool(said.mentions) and said.mentions[0].strength == MARKED,
    ]
    return np.array(
        [*map(math.log1p, counts), *habits, *seen.tolist(), *likeness.max(axis=1).tolist(), *said.traits],
        dtype=np.float32,
    )
