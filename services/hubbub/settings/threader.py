"""Settings of the threader."""

from pydantic import Field

from hubbub.settings.base import SettingsGroup


class ThreaderSettings(SettingsGroup):
    sensitivity: float = Field(0.5, ge=0, le=1)
    """How readily a message starts a new thread, in rooms that have not set their own."""

    include_text: bool = True
    """Whether thread results carry text, emotion and titles."""
