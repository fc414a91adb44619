"""The ingest stage: turns a producer's bytes into a validated, normalised record, or says why it cannot."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal

from hubbub.errors import RefusedRecordError
from hubbub.events.chat import SensitivityChange
from hubbub.events.codecs import decode_chat, decode_query, over_size_limit
from hubbub.events.fields import to_epoch_ms
from hubbub.events.internal import CleanDecision, CleanKnownSkill, CleanMessage, CleanQuery, CleanSensitivity, Source
from hubbub.events.queries import Query
from hubbub.events.skills import KnownSkill, SkillDecision
from hubbub.ingest.privacy import hash_user, mask_personal_data, without_masks
from hubbub.ingest.text import is_filler, is_noise, normalise
from hubbub.settings.ingest import IngestSettings

_LAST_MS_OF_YEAR_9999 = 253_402_300_799_999


@dataclass(frozen=True, slots=True)
class Dropped:
    """A valid query that the miner has no use for: an unhandled one that is noise, or one marked `ignore`."""

    id: str
    reason: Literal["noise", "ignored"]


class Ingest:
    """Stateless: a result depends only on the record, its position and the settings."""

    def __init__(self, settings: IngestSettings) -> None:
        self._settings = settings
        self._fallback_labels = {_folded(label) for label in settings.fallback_labels}
        self._user_hash_key = settings.user_hash_key.get_secret_value().encode()

    def chat(
        self, value: bytes, source: Source, content_type: str | None = None, record_ts_ms: int | None = None
    ) -> CleanMessage | CleanSensitivity:
        """Raises RefusedRecordError."""
        self._check_size(value)
        event = decode_chat(value, content_type)
        if isinstance(event, SensitivityChange):
            return CleanSensitivity(source, event.room, event.sensitivity)
        text = "" if event.op == "delete" else event.text
        self._check_length(text)
        return CleanMessage(
            source=source,
            id=event.id or _derived_id(source, event.room, event.author, text),
            room=event.room,
            author=event.author,
            text=text,
            normalised="" if event.kind != "text" or is_filler(text) else normalise(text),
            ts_ms=_event_time_ms(event.ts, record_ts_ms),
            author_name=event.author_name,
            reply_to=event.reply_to,
            mentions=tuple(event.mentions),
            kind=event.kind,
            op=event.op,
            meta=event.meta,
        )

    def query(
        self, value: bytes, source: Source, content_type: str | None = None, record_ts_ms: int | None = None
    ) -> CleanQuery | CleanDecision | CleanKnownSkill | Dropped:
        """Raises RefusedRecordError."""
        self._check_size(value)
        event = decode_query(value, content_type)
        if isinstance(event, KnownSkill):
            return self._known_skill(event, source)
        app = event.app or self._settings.default_app
        if isinstance(event, SkillDecision):
            return CleanDecision(source, app, event.decision, event.cluster_id, event.into, event.name)
        self._check_length(event.text)
        text, normalised = _masked_and_normalised(event.text)
        # Derived from the masked text: a hash of the original would let a phone number be found by trial.
        query_id = event.id or _derived_id(source, app, text)
        if event.outcome == "ignore":
            return Dropped(query_id, "ignored")
        skill = None if event.skill is None or _folded(event.skill) in self._fallback_labels else event.skill
        handled = self._is_handled(event, skill)
        if not handled and is_noise(without_masks(normalised)):
            return Dropped(query_id, "noise")
        return CleanQuery(
            source=source,
            id=query_id,
            app=app,
            lang=event.lang,
            text=text,
            normalised=normalised,
            ts_ms=_event_time_ms(event.ts, record_ts_ms),
            user=event.user and hash_user(event.user, self._user_hash_key),
            skill=skill if handled else None,
            handled=handled,
        )

    def _known_skill(self, event: KnownSkill, source: Source) -> CleanKnownSkill:
        # Training data often has an intent for what is out of scope, which is no skill.
        examples = [] if _folded(event.known_skill) in self._fallback_labels else event.examples
        normalised = dict.fromkeys(_masked_and_normalised(text)[1] for text in examples)
        return CleanKnownSkill(source, event.app, event.lang, event.known_skill, [text for text in normalised if text])

    def _is_handled(self, event: Query, skill: str | None) -> bool:
        if event.outcome is not None:
            return event.outcome == "handled"
        return skill is not None and (event.confidence is None or event.confidence >= self._settings.handled_confidence)

    def _check_size(self, value: bytes) -> None:
        if len(value) > (limit := self._settings.max_record_bytes):
            raise RefusedRecordError(over_size_limit(limit))

    def _check_length(self, text: str) -> None:
        if len(text) > (limit := self._settings.max_text_chars):
            raise RefusedRecordError(f'"text" is over the limit of {limit:,} characters (HUBBUB_MAX_TEXT_CHARS)')


def _masked_and_normalised(text: str) -> tuple[str, str]:
    masked = mask_personal_data(text)
    normalised = normalise(masked)
    if normalised != masked and (remasked := mask_personal_data(normalised)) != normalised:
        return remasked, remasked  # an unusual spelling hid something, so the text as typed cannot be kept
    return masked, normalised


def _derived_id(source: Source, *content: str) -> str:
    digest = hashlib.blake2b("\0".join(content).encode(), digest_size=4).hexdigest()
    return f"{source.partition}-{source.offset}-{digest}"


def _event_time_ms(ts: datetime | None, record_ts_ms: int | None) -> int | None:
    if ts is not None:
        return to_epoch_ms(ts)
    # Kafka writes -1 for "no timestamp", and lets a producer set any other number.
    return record_ts_ms if record_ts_ms is not None and 0 <= record_ts_ms <= _LAST_MS_OF_YEAR_9999 else None


@lru_cache(maxsize=4096)
def _folded(label: str) -> str:
    return "".join(filter(str.isalnum, normalise(label).casefold()))
