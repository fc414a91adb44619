"""The encoder stage: gives each record that needs one its sentence vector."""

from collections.abc import Iterable

import numpy as np

from hubbub.events.internal import ChatRecord, CleanMessage, CleanQuery, QueryRecord
from hubbub.models.protocols import SentenceEncoder


def add_vectors(records: Iterable[ChatRecord | QueryRecord], encoder: SentenceEncoder) -> None:
    """Fill in `vector` and `model`, in place. Records without text, such as ticks, are left alone."""
    waiting: dict[str, list[CleanMessage | CleanQuery]] = {}
    name = encoder.name
    for record in records:
        if not isinstance(record, CleanMessage | CleanQuery):
            continue
        record.model = name
        if record.normalised and not (isinstance(record, CleanQuery) and record.handled):
            waiting.setdefault(record.normalised, []).append(record)
    if not waiting:
        return
    for same_text, row in zip(waiting.values(), encoder.encode(list(waiting)), strict=True):
        vector = row.astype(np.float16)  # a copy, so that a kept vector does not keep its batch alive
        for record in same_text:
            record.vector = vector
