"""The rooms that methods learn from, are tuned on and are scored on."""

from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.threads.cache import Remembered
from hubbub.models.loading import load_encoder
from hubbub.settings import Settings
from hubbub.training.threads.labelled import Chat, encode, from_first_label, read_chats
from hubbub.training.threads.variants import without_leading_nicks

KOREAN = Path(__file__).parents[1] / "data" / "korean-open-chat.jsonl"
CONTEXT_MESSAGES = 100
"""How far before its first label a room starts. The files hold 1,000, which are most of the encoding."""
TUNING_ROOM_STEP = 13
TUNING_MESSAGES = 200


class Track(NamedTuple):
    """A kind of input. Methods are tuned afresh for each."""

    lang: str | None
    nickless: bool
    columns: dict[str, tuple[str | Path, ...]]


TRACKS = {
    "english": Track(
        "en",
        False,
        {"Ubuntu": ("ubuntu-dev.jsonl.gz",), "Other channels": ("other-channels-dev.jsonl.gz", "linux-dev.jsonl.gz")},
    ),
    "nickless": Track("en", True, {"Ubuntu, no nicks": ("ubuntu-dev.jsonl.gz",)}),
    "korean": Track(None, False, {"Korean": (KOREAN,)}),
}


@cache
def _read(path: Path) -> list[Chat]:
    return read_chats(path, Settings())


@cache
def _encoder(lang: str | None, cache_folder: Path) -> Remembered:
    return Remembered(load_encoder(Settings(lang=lang)), cache_folder)


class Corpus:
    """One track's rooms, encoded."""

    def __init__(self, data_folder: Path, cache_folder: Path, track: Track) -> None:
        self.track, self.cache_folder, self._data_folder = track, cache_folder, data_folder
        self.settings = Settings(lang=track.lang)

    @property
    def encoder(self) -> Remembered:
        return _encoder(self.track.lang, self.cache_folder)

    @cached_property
    def tuning(self) -> list[Chat]:
        return self._prepared(self._ubuntu_train[::TUNING_ROOM_STEP], CONTEXT_MESSAGES, TUNING_MESSAGES)

    def training(self) -> list[Chat]:
        """The labelled part of the rooms that are not kept for tuning."""
        return self._prepared([chat for at, chat in enumerate(self._ubuntu_train) if at % TUNING_ROOM_STEP], 0)

    def column(self, name: str) -> list[Chat]:
        chats = [chat for file in self.track.columns[name] for chat in _read(self._data_folder / file)]
        return self._prepared(chats, CONTEXT_MESSAGES)

    @property
    def _ubuntu_train(self) -> list[Chat]:
        return _read(self._data_folder / "ubuntu-train.jsonl.gz")

    def _prepared(self, chats: list[Chat], context: int, most_labelled: int | None = None) -> list[Chat]:
        prepared = []
        for chat in chats:
            # Nicks go before the room is cut, as its earlier messages tell which words are nicks.
            kept = from_first_label(without_leading_nicks(chat) if self.track.nickless else chat, context)
            kept = kept[: most_labelled and context + most_labelled]
            prepared.append([item._replace(message=replace(item.message)) for item in kept])
        encode(prepared, self.encoder)
        self.encoder.save()
        return prepared
