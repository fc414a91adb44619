"""What the handled queries tell: how busy each skill is, hour by hour, and a sample of what it covers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hubbub.events.internal import Vector
from hubbub.miner.heard import Heard, digest
from hubbub.miner.state import saved
from hubbub.models.protocols import SentenceEncoder

HISTORY_HOURS = 8 * 24
SAMPLE_SIZE = 48
_RECENT = 32


@saved
@dataclass(slots=True)
class Phrasing:
    text: str
    vector: Vector | None = None
    taught: bool = False
    """Whether it came from a list of the assistant's skills rather than from a handled query."""


@saved
@dataclass(slots=True)
class KnownSkill:
    queries: int = 0
    this_hour: int = 0
    past_hours: NDArray[np.int32] = field(default_factory=lambda: np.zeros(HISTORY_HOURS, np.int32))
    """Index n is the count of n hours ago; index 0 is kept in `this_hour`, which is quicker to add to."""
    recent: list[Heard] = field(default_factory=list)
    sample: list[Phrasing] = field(default_factory=list)
    burst_ms: int | None = None
    """When it was last seen bursting."""
    missed_ms: int | None = None
    """When an alert last named a phrasing that it misses."""

    def count(self, heard: Heard, hours_late: int) -> None:
        self.queries += 1
        self._offer(heard)
        if hours_late >= HISTORY_HOURS:
            return
        if hours_late:
            self.past_hours[hours_late] += 1
        else:
            self.this_hour += 1
        self.recent.append(heard)
        del self.recent[:-_RECENT]

    def _offer(self, heard: Heard) -> None:
        """Reservoir sampling over distinct wordings, with the draw taken from the query itself."""
        slot = len(self.sample)
        if slot == SAMPLE_SIZE:
            slot = digest(heard.id, self.queries) % self.queries
        if slot < SAMPLE_SIZE and heard.normalised and all(each.text != heard.normalised for each in self.sample):
            self.sample[slot : slot + 1] = [Phrasing(heard.normalised)]


@saved
@dataclass(slots=True)
class KnownSkills:
    skills: dict[str, KnownSkill] = field(default_factory=dict)
    traffic: NDArray[np.int64] = field(default_factory=lambda: np.zeros(HISTORY_HOURS, np.int64))
    """All queries, handled or not, by how many hours ago they came."""

    def skill(self, name: str, max_skills: int) -> KnownSkill:
        if name not in self.skills:
            if len(self.skills) >= max_skills:
                del self.skills[min(self.skills, key=lambda other: self.skills[other].queries)]
            self.skills[name] = KnownSkill()
        return self.skills[name]

    def teach(self, name: str, examples: list[str], max_skills: int) -> None:
        """Replace the examples that were given for a skill. They fill the room that handled queries leave."""
        if not examples and name not in self.skills:
            return
        skill = self.skill(name, max_skills)
        heard = [each for each in skill.sample if not each.taught]
        texts = {each.text for each in heard}
        given = [Phrasing(text, taught=True) for text in examples if text not in texts]
        skill.sample = (heard + given)[:SAMPLE_SIZE]

    def hourly(self) -> NDArray[np.int32]:
        """A row per skill, the present hour first."""
        counts = np.stack([skill.past_hours for skill in self.skills.values()])
        counts[:, 0] = [skill.this_hour for skill in self.skills.values()]
        return counts

    def age(self, hours: int) -> None:
        hours = min(hours, HISTORY_HOURS)
        self.traffic = np.pad(self.traffic, (hours, 0))[:HISTORY_HOURS]
        if self.skills:
            shifted = np.pad(self.hourly(), ((0, 0), (hours, 0)))[:, :HISTORY_HOURS]
            for skill, counts in zip(self.skills.values(), shifted, strict=True):
                skill.past_hours, skill.this_hour = counts, 0

    def encode_samples(self, encoder: SentenceEncoder) -> None:
        waiting = [each for skill in self.skills.values() for each in skill.sample if each.vector is None]
        if waiting:
            for each, vector in zip(waiting, encoder.encode([each.text for each in waiting]), strict=True):
                each.vector = vector.astype(np.float16)
