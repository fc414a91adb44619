"""The skills that an assistant is said to have, kept for the pools that are yet to start."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanKnownSkill
from hubbub.miner.heard import MAX_KEPT_CHARS, digest
from hubbub.miner.known import SAMPLE_SIZE
from hubbub.miner.pool import Pool
from hubbub.miner.state import saved
from hubbub.settings.miner import MinerSettings

_APPS_AT_THE_LIMIT = 10


@saved
@dataclass(slots=True)
class Lesson:
    app: str | None
    lang: str | None
    skill: str
    examples: list[str]

    def give(self, pool: Pool, settings: MinerSettings) -> None:
        if self.app in (None, pool.app) and self.lang in (None, pool.lang):
            pool.known.teach(self.skill, self.examples, settings.max_skills)
            if pool.micro.items:  # what its clusters are near to may have changed
                pool.unsurveyed = max(pool.unsurveyed, 1)


@saved
@dataclass(slots=True)
class Syllabus:
    lessons: dict[int, Lesson] = field(default_factory=dict)

    def add(self, known: CleanKnownSkill, pools: Iterable[Pool], settings: MinerSettings) -> None:
        """Raises RefusedRecordError."""
        examples = [text[:MAX_KEPT_CHARS] for text in sorted(known.examples, key=digest)[:SAMPLE_SIZE]]
        lesson, key = Lesson(known.app, known.lang, known.skill, examples), digest(known.app, known.lang, known.skill)
        limit = _APPS_AT_THE_LIMIT * settings.max_skills
        if self.lessons.pop(key, None) is None and examples and len(self.lessons) >= limit:
            raise RefusedRecordError(f"{limit:,} known skills are listed already, ten times HUBBUB_MAX_SKILLS")
        if examples:
            self.lessons[key] = lesson
        for pool in pools:
            lesson.give(pool, settings)

    def teach(self, pool: Pool, settings: MinerSettings) -> None:
        for lesson in self.lessons.values():
            lesson.give(pool, settings)
