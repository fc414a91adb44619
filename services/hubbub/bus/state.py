"""State in compacted topics. A partition is written only by the owner of the input partition of the same number."""

import json
import zlib
from typing import NamedTuple

from hubbub.bus.cluster import Cluster
from hubbub.bus.handler import Outgoing
from hubbub.bus.topics import Topic
from hubbub.errors import HubbubError

SNAPSHOT_FORMAT = 1
CHUNK_BYTES = 900_000  # under Kafka's default limit, in case the topic was created by hand

_MANIFEST = b"manifest"


async def read_entries(cluster: Cluster, topic: Topic, partition: int) -> dict[bytes, bytes]:
    """The last committed value of every key."""
    entries: dict[bytes, bytes] = {}
    async for records in cluster.read(cluster.locate(topic, partition)):
        for record in records:
            if record.value is None:
                entries.pop(record.key, None)
            else:
                entries[record.key] = record.value
    return entries


def entry_records(topic: Topic, partition: int, changes: dict[bytes, bytes | None]) -> list[Outgoing]:
    return [Outgoing(topic, partition, key, value) for key, value in changes.items()]


class Snapshot(NamedTuple):
    """A stage's whole state after the input below `offset`."""

    state: bytes
    offset: int

    @property
    def chunk_count(self) -> int:
        return -(-len(self.state) // CHUNK_BYTES)

    def to_entries(self, earlier_chunk_count: int) -> dict[bytes, bytes | None]:
        """To be written in one transaction. Keys are used again, so compaction keeps only the last snapshot."""
        entries: dict[bytes, bytes | None] = {
            _chunk_key(number): self.state[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES] or None
            for number in range(max(self.chunk_count, earlier_chunk_count))
        }
        manifest = {
            "format": SNAPSHOT_FORMAT,
            "offset": self.offset,
            "chunks": self.chunk_count,
            "crc32": zlib.crc32(self.state),
        }
        return entries | {_MANIFEST: json.dumps(manifest).encode()}

    @classmethod
    def from_entries(cls, entries: dict[bytes, bytes]) -> "Snapshot | None":
        if not entries:
            return None
        try:
            manifest = json.loads(entries[_MANIFEST])
            if manifest["format"] > SNAPSHOT_FORMAT:
                raise HubbubError(
                    f"The stored snapshot has format {manifest['format']}, "
                    f"but this release reads only {SNAPSHOT_FORMAT}: upgrade this service."
                )
            state = b"".join(entries[_chunk_key(number)] for number in range(manifest["chunks"]))
            if zlib.crc32(state) == manifest["crc32"]:
                return cls(state, manifest["offset"])
        except (KeyError, TypeError, ValueError):
            pass
        raise HubbubError("The stored snapshot is damaged. Its topic must be compacted only, with no retention limit.")


def _chunk_key(number: int) -> bytes:
    return b"chunk-%d" % number
