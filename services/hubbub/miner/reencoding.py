"""A change of encoder. Every vector is made again from its text, so ids, counts and decisions stay as they are."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hubbub.events.internal import CleanQuery, QueryRecord, Vector
from hubbub.miner.heard import Arrival
from hubbub.miner.pool import Pool
from hubbub.miner.vectors import sum_by
from hubbub.models.protocols import SentenceEncoder


def in_own_space(records: Sequence[QueryRecord], encoder: SentenceEncoder) -> Sequence[QueryRecord]:
    """The records, with a new vector for each query that another encoder has encoded."""
    name = encoder.name
    foreign = {
        n: record
        for n, record in enumerate(records)
        if isinstance(record, CleanQuery) and record.vector is not None and record.model != name
    }
    if not foreign:
        return records
    records = list(records)
    vectors = _encode([query.normalised for query in foreign.values()], encoder)
    for (n, query), vector in zip(foreign.items(), vectors, strict=True):
        records[n] = replace(query, vector=vector.copy(), model=name)
    return records


def reencode_arrivals(arrivals: Iterable[Arrival], encoder: SentenceEncoder) -> None:
    encoded = [arrival for arrival in arrivals if arrival.vector is not None]
    for arrival, vector in zip(encoded, _encode([each.heard.normalised for each in encoded], encoder), strict=True):
        arrival.vector = vector


def reencode_pool(pool: Pool, encoder: SentenceEncoder) -> None:
    if items := pool.micro.items:
        sizes = np.array([len(item.exemplars) for item in items])
        vectors = _encode([heard.normalised for item in items for heard in item.exemplars], encoder)
        sums = sum_by(np.repeat(np.arange(len(items)), sizes), vectors.astype(np.float32), len(items))
        pool.micro.centres = (sums / sizes[:, None]).astype(np.float16)
    texts = [each.heard.normalised for each in pool.pending]
    for pending, vector in zip(pool.pending, _encode(texts, encoder), strict=True):
        pending.vector = vector
    for skill in pool.known.skills.values():
        for phrasing in skill.sample:
            phrasing.vector = None  # the next window encodes it
    for cluster in pool.lineage.clusters.values():
        for sample in cluster.ruling.samples if cluster.ruling else ():
            sample.vectors = _encode([heard.normalised for heard in sample.heard], encoder)


def _encode(texts: list[str], encoder: SentenceEncoder) -> Vector:
    if not texts:
        return np.zeros((0, 0), np.float16)
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    return encoder.encode(list(rows)).astype(np.float16)[[rows[text] for text in texts]]
