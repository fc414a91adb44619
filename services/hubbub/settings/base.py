"""What every group of settings has in common."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class SettingsGroup(BaseSettings):
    """Each field is read from `HUBBUB_<FIELD>`; an argument or flag overrides it. Its docstring is its manual."""

    model_config = SettingsConfigDict(
        env_prefix="HUBBUB_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )
