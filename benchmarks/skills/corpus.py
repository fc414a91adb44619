"""A labelled set of queries, and its vectors under each encoder."""

import gzip
import json
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.skills.encoders import UnscaledEncoder
from benchmarks.threads.cache import Remembered
from hubbub.models.catalog import resolve_alias
from hubbub.models.compiled import Recipe
from hubbub.models.local import LocalEncoder
from hubbub.settings import Settings

LANGUAGES = {"clinc150-test": "en", "massive-en": "en", "massive-ko": "ko", "massive-zh": "zh"}


class Corpus:
    def __init__(self, name: str, data_folder: Path, cache_folder: Path, adapter: Path | None = None) -> None:
        self.name, self.adapter, self._cache_folder = name, adapter, cache_folder
        lines = gzip.decompress((data_folder / f"{name}.jsonl.gz").read_bytes()).splitlines()
        rows = [json.loads(line) for line in lines]
        self.ids: list[str] = [row["id"] for row in rows]
        self.texts: list[str] = [row["text"] for row in rows]
        self.intents: list[str] = [row["gold"]["intent"] for row in rows]
        self.settings = Settings(lang=LANGUAGES[name], model_threads=1)

    def checkpoint(self, alias: str) -> str:
        return resolve_alias(alias, english=self.settings.english)

    def encoder(self, alias: str = "sbert", adapter: Path | None = None, *, unit: bool = True) -> Remembered:
        """The checkpoint as published, unless an adapter is given, whatever the HUBBUB_* variables say."""
        recipe = Recipe("encoder", self.checkpoint(alias), adapter)
        return Remembered((LocalEncoder if unit else UnscaledEncoder)(recipe, self.settings), self._cache_folder)

    def vectors(self, encoder: Remembered) -> np.ndarray:
        vectors = encoder.encode(self.texts)
        encoder.save()
        return vectors

    @cached_property
    def stock_vectors(self) -> np.ndarray:
        return self.vectors(self.encoder())
