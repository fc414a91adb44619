"""Texts and pairs to token ids, truncated as transformers does it, at a cost that the token limit bounds."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from hubbub.models.compiled import TOKENIZER_FILE, Manifest
from hubbub.models.vocabulary import PieceIndex

_CHARACTERS_PER_TOKEN = 8  # more than nearly any text has, so one look at a long text's start is usually enough
_SPARE_TOKENS = 100  # a cut word may split differently, into at most this many pieces
_QUICK_START_CHARACTERS = 30_000  # by then, cutting vocabularies to size has cost a good part of loading the whole
_QUICK_START_CALL_CHARACTERS = 1000  # the fixed cost of doing so once


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int] | None = None  # all zero


class Tokeniser:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # its own pool would ignore `model_threads`
        self._file = folder / TOKENIZER_FILE
        self._whole: Tokenizer | None = None
        self._index = PieceIndex(folder) if PieceIndex.exists(folder) else None
        self._quick_characters = 0
        self._lock = threading.Lock()
        self._max_tokens = manifest.max_tokens
        self._lower_case = manifest.lower_case

    def texts(self, texts: Sequence[str]) -> list[Tokens]:
        limit = self._max_tokens
        rows = (ids for ids, _ in self._encode([self._prepare(text) for text in texts]))
        return [Tokens(ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:]) for ids in rows]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Tokens]:
        encoded = self._encode([(self._prepare(earlier), self._prepare(later)) for earlier, later in pairs])
        return [self._truncate_pair(ids, encoding.type_ids, encoding.sequence_ids) for ids, encoding in encoded]

    def _encode(self, inputs: Sequence[str | tuple[str, str]]) -> list[tuple[list[int], Encoding]]:
        with self._lock:
            if self._whole is None:
                texts = [text for each in inputs for text in ([each] if isinstance(each, str) else each)]
                self._quick_characters += _QUICK_START_CALL_CHARACTERS + sum(map(len, texts))
                if self._index and self._quick_characters <= _QUICK_START_CHARACTERS:
                    tokenizer, true_ids = self._index.tokenizer_for(texts)
                    return [([true_ids[own] for own in each.ids], each) for each in tokenizer.encode_batch_fast(inputs)]
                self._whole = Tokenizer.from_file(str(self._file))
        return [(each.ids, each) for each in self._whole.encode_batch_fast(inputs)]

    def _prepare(self, text: str) -> str:
        """Drop the part of a long text that truncation would drop anyway."""
        size = (self._max_tokens + _SPARE_TOKENS) * _CHARACTERS_PER_TOKEN
        while size < len(text):
            [(ids, _)] = self._encode([text[:size].lower() if self._lower_case else text[:size]])
            if len(ids) > self._max_tokens + _SPARE_TOKENS:
                text = text[:size]
            size *= 4
        return text.lower() if self._lower_case else text

    def _truncate_pair(self, ids: list[int], types: list[int], sides: list[int | None]) -> Tokens:
        """The longer text gives way first. `sides` says which text a token is from; None for a special one."""
        if len(ids) <= self._max_tokens:
            return Tokens(ids, types)
        room = self._max_tokens - sides.count(None)
        sizes = [sides.count(0), sides.count(1)]
        shorter = int(sizes[1] < sizes[0])
        sizes[shorter] = min(sizes[shorter], room // 2)
        sizes[1 - shorter] = room - sizes[shorter]
        ends = {side: sides.index(side) + size for side, size in enumerate(sizes) if size}
        kept = [index for index, side in enumerate(sides) if side is None or index < ends[side]]
        return Tokens([ids[index] for index in kept], [types[index] for index in kept])
