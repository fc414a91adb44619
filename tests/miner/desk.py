"""A miner with someone at its output: it keeps the alerts, and the clusters as a compacted topic would."""

from dataclasses import replace

from hubbub.events.internal import CleanDecision, CleanQuery, Source, SourceStatus
from hubbub.events.skills import SkillAlert, SkillCluster
from hubbub.miner.catalogue import ClusterGone
from hubbub.miner.stage import Miner, Refusal
from hubbub.settings.miner import MinerSettings
from tests.miner.logs import Log, WordEncoder

SETTLED = SourceStatus(0, 1, idle=True, settled=True)


def days(first, last):
    return 24 * first, 24 * last


class OtherEncoder(WordEncoder):
    """It understands the same words, in a space that has nothing in common with WordEncoder's."""

    name = "other"

    def encode(self, texts):
        return super().encode([text.upper() for text in texts])[:, :160]


class Desk:
    def __init__(self, **settings):
        self._settings, self._encoder, self._offset = MinerSettings(**settings), WordEncoder(), 0
        self.miner = self._new_miner()
        self.outputs, self.alerts, self.topic = [], [], {}

    def feed(self, records, then=(SETTLED,)):
        placed = []
        for record in records.records() if isinstance(records, Log) else records:
            if not isinstance(record, SourceStatus):
                self._offset += 1
                record = replace(record, source=Source(0, self._offset))
            placed.append(replace(record, id=f"{record.id}-{self._offset}") if type(record) is CleanQuery else record)
        for output in self.miner.outputs([*placed, *then]):
            self.outputs.append(output)
            if isinstance(output, SkillAlert):
                self.alerts.append(output)
            elif isinstance(output, SkillCluster):
                self.topic[output.id] = output
            elif isinstance(output, ClusterGone):
                del self.topic[output.id]
        return self

    def decide(self, decision, cluster_id, app="app", **fields):
        """The reason, if it is refused."""
        before = len(self.outputs)
        self.feed([CleanDecision(Source(0, 0), app, decision, cluster_id, **fields)], then=[])
        return next((each.reason for each in self.outputs[before:] if isinstance(each, Refusal)), None)

    def restart(self, encoder=None):
        self._encoder, snapshot = encoder or self._encoder, self.miner.snapshot()
        self.miner = self._new_miner()
        self.miner.restore(snapshot)
        return self

    def cluster(self, topic):
        """The cluster with the most of the topic's wordings."""
        return max(self.topic.values(), key=lambda each: sum(text.startswith(topic) for text in each.phrasings))

    def _new_miner(self):
        return Miner(self._settings, self._encoder, keep_totals=True, publish_clusters=True)
