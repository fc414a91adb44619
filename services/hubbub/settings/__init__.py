"""Typed settings. A stage takes only its own group; drivers hold them all."""

from typing import Literal

from hubbub.settings.bus import BusSettings
from hubbub.settings.ingest import IngestSettings
from hubbub.settings.miner import MinerSettings
from hubbub.settings.models import ModelSettings
from hubbub.settings.threader import ThreaderSettings


class Settings(ModelSettings, IngestSettings, ThreaderSettings, MinerSettings, BusSettings):
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe log line that is written."""
