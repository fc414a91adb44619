"""Typed settings. A stage takes only its own group; drivers hold them all."""

from typing import Any, Literal

from pydantic import model_validator

from hubbub.settings.bus import BusSettings
from hubbub.settings.ingest import IngestSettings
from hubbub.settings.miner import MinerSettings
from hubbub.settings.models import ModelSettings
from hubbub.settings.threader import ThreaderSettings


class Settings(ModelSettings, IngestSettings, ThreaderSettings, MinerSettings, BusSettings):
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe log line that is written."""

    @model_validator(mode="before")
    @classmethod
    def _recipe_reads_stock_bert(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("method") == "recipe" and not (given.get("nsp") or given.get("nsp_adapter")):
            return given | {"nsp": "bert"}
        return given
