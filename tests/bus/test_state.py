import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.bus.state import CHUNK_BYTES, Snapshot
from hubbub.errors import HubbubError

SIZES = st.sampled_from([0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES + 7])


@settings(max_examples=25)
@given(st.lists(SIZES, min_size=1, max_size=4))
def test_a_compacted_log_holds_the_last_snapshot_and_nothing_more(sizes):
    log, chunk_count = {}, 0
    for offset, size in enumerate(sizes):
        snapshot = Snapshot(random.Random(offset).randbytes(size), offset)
        log = {key: value for key, value in (log | snapshot.to_entries(chunk_count)).items() if value is not None}
        chunk_count = snapshot.chunk_count
        assert Snapshot.from_entries(log) == snapshot
        assert len(log) == chunk_count + 1
        assert max(map(len, log.values())) <= CHUNK_BYTES


@pytest.mark.parametrize("damage", [{b"chunk-0": b"other"}, {b"chunk-0": None}, {b"manifest": None}])
def test_a_damaged_snapshot_is_refused(damage):
    entries = {key: value for key, value in (Snapshot(b"state", 5).to_entries(0) | damage).items() if value}
    with pytest.raises(HubbubError, match="damaged"):
        Snapshot.from_entries(entries)


def test_a_newer_snapshot_is_refused():
    with pytest.raises(HubbubError, match="format 2"):
        Snapshot.from_entries({b"manifest": json.dumps({"format": 2}).encode()})
