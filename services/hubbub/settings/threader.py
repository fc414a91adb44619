"""Settings of the threader."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from hubbub.settings.base import SettingsGroup


class ThreaderSettings(SettingsGroup):
    sensitivity: float = Field(0.5, ge=0, le=1)
    """How readily a message starts a new thread, in rooms that have not set their own."""

    include_text: bool = True
    """Whether thread results carry text, emotion and titles."""

    method: Literal["ranker", "recipe"] = "ranker"
    """How messages are placed: by the learned ranker, or by the slow next-sentence recipe, which learned nothing."""

    ranker: Path | None = None
    """A ranker written by `hubbub train threads`, to use in place of the shipped one."""

    nsp_budget: float = Field(0.0, ge=0, le=1)
    """The largest share of a room's messages whose close calls go to the next-sentence model; none by default."""

    max_rooms: int = Field(20_000, ge=1)
    """How many rooms a partition or a file keeps in memory; past it, the least recently active is freed."""
