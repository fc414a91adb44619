"""`hubbub train` and `hubbub evaluate`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hubbub.cli.options import input_file, json_option, lang_option, sensitivity_option, settings_from_flags
from hubbub.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.settings import Settings

CommandT = TypeVar("CommandT", bound=Callable[..., None])

seed_option = click.option("--seed", default=0, type=click.IntRange(0, 10**6), show_default=True)
ranker_option = click.option(
    "--ranker", type=click.Path(exists=True, dir_okay=False), help="A trained ranker in place of the shipped one."
)


def _in_existing_folder(_context: click.Context, _option: click.Parameter, out: Path) -> Path:
    if not out.parent.is_dir():  # better said now than after the training
        raise click.BadParameter(f"there is no folder {out.parent}")
    return out


def out_option(default: str) -> Callable[[CommandT], CommandT]:
    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option("--out", default=default, type=kind, show_default=True, callback=_in_existing_folder)


def training_settings(**flags: Any) -> "Settings":
    """Settings for a command that trains, whose progress goes to the log."""
    settings = settings_from_flags(**flags)

    from hubbub.logs import configure_logs

    configure_logs(settings.log_level)
    return settings


@click.group()
def train() -> None:
    """Train a model on your own data. Needs the `train` extra."""


@train.command("threads")
@input_file
@out_option("ranker.safetensors")
@ranker_option
@lang_option
@seed_option
def adapt_ranker(file: str, out: Path, ranker: str | None, lang: str | None, seed: int) -> None:
    """Adapt the threader to your community, from the messages of FILE that have a `reply_to`.

    The last fifth of the replies is held out. The better ranker on them, adapted or not, is written.

    \b
      hubbub train threads chat.jsonl --out ours.safetensors
      hubbub threads chat.jsonl --ranker ours.safetensors
    """
    settings = training_settings(ranker=ranker, lang=lang)

    from hubbub.models.loading import load_encoder
    from hubbub.threader.weights import ranker_for
    from hubbub.training.threads.adapting import adapt, latest_messages
    from hubbub.training.threads.labelled import read_chats

    chats, encoder = latest_messages(read_chats(file, settings)), load_encoder(settings)
    result = adapt(chats, ranker_for(encoder.name, settings.ranker), encoder, seed)
    result.weights.save(out)
    click.echo(f"Learned from {result.trained_on:,} replies. Placed right, of {result.held_out:,} held out:")
    click.echo(f"  before  {result.before:5.1f}%\n  after   {result.after:5.1f}%")
    click.echo(f"Wrote the {'adapted' if result.improved else 'unchanged'} ranker to {out}; use it with --ranker.")


@train.command("ranker")
@input_file
@out_option("ranker.safetensors")
@lang_option
@seed_option
@click.option("--steps", default=4000, type=click.IntRange(1), show_default=True, help="Batches for each network.")
@click.option("--members", default=3, type=click.IntRange(1), show_default=True, help="Networks in the ensemble.")
def new_ranker(file: str, out: Path, lang: str | None, seed: int, steps: int, members: int) -> None:
    """Train a ranker from nothing, on a chat file with `gold` labels, as the shipped ones were."""
    settings = training_settings(lang=lang)

    from hubbub.models.loading import load_encoder
    from hubbub.training.threads.fitting import Plan
    from hubbub.training.threads.from_labels import train_ranker
    from hubbub.training.threads.labelled import read_chats

    train_ranker(read_chats(file, settings), load_encoder(settings), Plan(steps=steps), members, seed).save(out)
    click.echo(f"Wrote {out}; use it with --ranker.")


@train.command("nsp")
@input_file
@out_option("nsp.safetensors")
@ranker_option
@lang_option
@seed_option
@click.option("--steps", default=1200, type=click.IntRange(1), show_default=True, help="Batches of 12 replies.")
def new_nsp(file: str, out: Path, ranker: str | None, lang: str | None, seed: int, steps: int) -> None:
    """Fine-tune the next-sentence model on a chat file with `gold` labels, as the shipped ones were."""
    settings = training_settings(ranker=ranker, lang=lang)

    from hubbub.models.catalog import pair_base
    from hubbub.models.loading import load_encoder
    from hubbub.threader.weights import ranker_for
    from hubbub.training.threads.cross_encoder import CrossEncoderPlan, hard_triples, train_cross_encoder
    from hubbub.training.threads.labelled import read_chats

    encoder = load_encoder(settings)
    triples = hard_triples(read_chats(file, settings), ranker_for(encoder.name, settings.ranker), encoder, seed)
    train_cross_encoder(triples, pair_base(english=settings.english), out, CrossEncoderPlan(steps=steps), seed)
    click.echo(f"Wrote {out}; use it with HUBBUB_NSP_ADAPTER.")


@train.command("encoder")
@input_file
@out_option("queries.safetensors")
@lang_option
@seed_option
@click.option("--steps", default=150, type=click.IntRange(1), show_default=True, help="Batches of 72 queries.")
def adapt_encoder(file: str, out: Path, lang: str | None, seed: int, steps: int) -> None:
    """Adapt the sentence encoder to your assistant, from the query log FILE alone.

    It learns from the skills of handled queries, and from close neighbours among the unhandled ones.

    \b
      hubbub train encoder queries.jsonl --out ours.safetensors
      HUBBUB_ENCODER_ADAPTER=ours.safetensors hubbub skills queries.jsonl
    """
    settings = training_settings(lang=lang)

    from hubbub.cli.files import InputFile
    from hubbub.ingest.stage import Ingest
    from hubbub.models.compiled import Recipe
    from hubbub.models.loading import encoder_recipe
    from hubbub.models.local import LocalEncoder
    from hubbub.training.encoder.contrast import EncoderPlan, train_adapter
    from hubbub.training.encoder.lessons import lessons_from
    from hubbub.training.encoder.wordings import Wordings

    source, wordings = InputFile(file, settings.max_record_bytes), Wordings(Ingest(settings))
    for _ in source.through(wordings.read):
        pass
    checkpoint = encoder_recipe(settings).model
    stock = LocalEncoder(Recipe("encoder", checkpoint), settings)
    lessons = lessons_from([each.texts() for each in wordings.handled.values()], wordings.unhandled.texts(), stock)
    train_adapter(lessons, checkpoint, stock.name, out, EncoderPlan(steps=steps), seed)
    click.echo(f"Learned from {lessons.skills:,} skills and {len(lessons.texts) - lessons.skills:,} unhandled groups.")
    click.echo(f"Wrote {out}; use it with HUBBUB_ENCODER_ADAPTER.")
    source.exit_if_any_refused()


@click.group()
def evaluate() -> None:
    """Score Hubbub on a labelled file."""


@evaluate.command("threads")
@input_file
@json_option
@ranker_option
@sensitivity_option
@lang_option
@click.option("--method", type=click.Choice(["ranker", "recipe"]), help="[default: ranker]")
@click.option("--hide-replies", is_flag=True, help="Ignore `reply_to`, as you should where the labels come from it.")
def evaluate_threads(file: str, as_json: bool, hide_replies: bool, **flags: Any) -> None:
    """Thread FILE and compare the result with its labels. Messages without a label are context.

    \b
      {"id": "m9", "room": "dev", "author": "ana", "text": "yes", "gold": {"thread": "t1", "parents": ["m7"]}}

    A message that starts a thread is its own parent. Without `parents`, links are not scored.
    """
    settings = settings_from_flags(**flags)

    from hubbub.models.loading import load_encoder, load_nsp
    from hubbub.threader.stage import Threader
    from hubbub.training.threads.labelled import encode, read_chats, thread_chats, without_replies
    from hubbub.training.threads.scores import score_threads

    chats = read_chats(file, settings)
    if all(item.thread is None for chat in chats for item in chat):
        raise HubbubError(f'no message of {file} has a label such as "gold": {{"thread": "t1"}}')
    if hide_replies:
        chats = list(map(without_replies, chats))
    elif given := sum(item.thread is not None and bool(item.message.reply_to) for chat in chats for item in chat):
        click.echo(f"{given:,} scored messages name their parent in `reply_to`; see --hide-replies.", err=True)
    encoder = load_encoder(settings)
    encode(chats, encoder)
    scores = score_threads(thread_chats(chats, Threader(settings, lambda: load_nsp(settings), lambda: encoder)))
    shown = {name: round(value, 1) for name, value in scores._asdict().items() if value is not None}
    click.echo(json.dumps(shown) if as_json else "\n".join(f"{name:18}{value}" for name, value in shown.items()))
