"""Hubbub sorts group chat into threads and mines an assistant's unhandled queries.

The API's names are imported at first use, so that the command and the services do not wait for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hubbub.errors import HubbubError, RefusedRecordError

if TYPE_CHECKING:
    from hubbub.api import LiveChat, SkillReport, skills, threads

__all__ = ["HubbubError", "LiveChat", "RefusedRecordError", "SkillReport", "skills", "threads"]


def __getattr__(name: str) -> object:
    if name in __all__:
        return getattr(import_module("hubbub.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
