"""Hubbub itself: ingest, the encoder stage and the miner, as `hubbub skills --assignments` runs them."""

import json
from collections.abc import Sequence

import numpy as np

from benchmarks.skills.measures import NOISE
from hubbub.encoder.stage import add_vectors
from hubbub.events.internal import CleanQuery, Source, SourceStatus
from hubbub.ingest.stage import Ingest
from hubbub.miner.stage import Miner
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings import Settings


def encoded_queries(texts: Sequence[str], settings: Settings, encoder: SentenceEncoder) -> list[CleanQuery]:
    """A query's id is its row."""
    ingest = Ingest(settings)
    lines = (json.dumps({"id": str(row), "text": text}).encode() for row, text in enumerate(texts))
    records = (ingest.query(line, Source(0, row)) for row, line in enumerate(lines))
    queries = [record for record in records if isinstance(record, CleanQuery)]
    add_vectors(queries, encoder)
    return queries


def mine(queries: Sequence[CleanQuery], rows: int, settings: Settings, encoder: SentenceEncoder) -> np.ndarray:
    """What ingest dropped counts as noise."""
    miner = Miner(settings, encoder, keep_assignments=True)
    miner.process([*queries, SourceStatus(0, 1, idle=True)])
    labels, numbers = np.full(rows, NOISE), {}
    for query, cluster in miner.assignments():
        if cluster is not None:
            labels[int(query)] = numbers.setdefault(cluster, len(numbers))
    return labels
