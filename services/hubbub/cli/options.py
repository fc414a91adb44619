"""Flags that several commands take, and the one way in which flags and `HUBBUB_*` variables become settings."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hubbub.settings import Settings

EXIT_SOME_REFUSED = 3

input_file = click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, for programs to read.")
kafka_option = click.option("--kafka", metavar="HOST:PORT", help="Bootstrap servers.  [default: 127.0.0.1:9092]")
known_option = click.option(
    "--known",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="The assistant's skills with examples, as Rasa NLU YAML or CSV, for a log that holds only failures.",
)
lang_option = click.option(
    "--lang", metavar="CODE", help="`en` picks the English models. The default models are multilingual."
)
sensitivity_option = click.option(
    "--sensitivity", type=float, metavar="0..1", help="How readily a message starts a new thread.  [default: 0.5]"
)


def settings_from_flags(**flags: Any) -> "Settings":
    """Settings from the environment, overridden by each flag that is not None. A bad value is wrong usage."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from hubbub.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except SettingsError as error:
        raise click.UsageError(f"a HUBBUB_* variable cannot be read: {error}") from None
    except ValidationError as error:
        faults = []
        for fault in error.errors():  # the value is left out, since it may be a secret
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["loc"]:
                name = str(fault["loc"][0])
                origin = f"--{name.replace('_', '-')}" if name in given else f"HUBBUB_{name.upper()}"
                cause = f"{origin}: {cause}"
            faults.append(cause)
        raise click.UsageError("\n".join(faults)) from None
