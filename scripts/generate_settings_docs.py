"""Write docs/settings.md from the settings' docstrings. Usage: python scripts/generate_settings_docs.py [OUT]"""

import sys
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from hubbub.settings import Settings

ROOT = Path(__file__).resolve().parent.parent

INTRODUCTION = """\
# Settings

<!-- Written by scripts/generate_settings_docs.py from the docstrings in services/hubbub/settings/. -->

Each setting is an environment variable; an empty one counts as unset. A command's flag overrides it, and so does a
keyword of the [Python API](python.md): `HUBBUB_MAX_TEXT_CHARS` is `max_text_chars=` there. A bad value stops a command
with exit status 2 and the variable's name.
"""
TITLES = {"ModelSettings": "Models", "BusSettings": "Kafka", "Settings": "Logs"}


def render() -> str:
    schemas = Settings.model_json_schema()["properties"]
    listed: set[str] = set()
    parts = [INTRODUCTION]
    for group in (*Settings.__bases__, Settings):
        names = [name for name in group.model_fields if name not in listed]
        listed.update(names)
        rows = [row(name, schemas[name]) for name in names]
        title = TITLES.get(group.__name__, group.__name__.removesuffix("Settings"))
        parts.append("\n".join([f"## {title}\n", "| Variable | Default | Meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(parts)


def row(name: str, schema: dict[str, Any]) -> str:
    field = Settings.model_fields[name]
    if not field.description:
        sys.exit(f"the setting {name} has no docstring")
    meaning = " ".join([*field.description.split(), allowed(schema.get("anyOf", [schema])[0])]).strip()
    default = "see meaning" if field.default_factory else shown(field.default)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`HUBBUB_{name.upper()}`", default, meaning)) + " |"


def allowed(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return f"One of {', '.join(map(shown, schema['enum']))}."
    if "minimum" in schema and "maximum" in schema:
        return f"From {schema['minimum']} to {schema['maximum']}."
    return ""


def shown(value: object) -> str:
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if value is None or value == "":
        return "unset"
    if isinstance(value, tuple | list):
        return ", ".join(map(shown, value))
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "docs/settings.md").write_text(render(), encoding="utf-8")
