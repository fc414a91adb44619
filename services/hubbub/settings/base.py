"""What every group of settings has in common."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_settings import BaseSettings, SettingsConfigDict


def _checked_address(address: str) -> str:
    parts = re.fullmatch(r"[^\s,/]+:([0-9]{1,5})", address)
    if not parts or not 0 < int(parts[1]) < 2**16:
        raise ValueError("should be host:port, with no scheme and a port from 1 to 65535")
    return address


def _checked_addresses(addresses: str) -> str:
    return ",".join(_checked_address(address.strip()) for address in addresses.split(","))


Address = Annotated[str, AfterValidator(_checked_address)]
Addresses = Annotated[str, AfterValidator(_checked_addresses)]


class SettingsGroup(BaseSettings):
    """Each field is read from `HUBBUB_<FIELD>`; an argument or flag overrides it. Its docstring is its manual."""

    model_config = SettingsConfigDict(
        env_prefix="HUBBUB_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )
