"""`hubbub threads`."""

import click

from hubbub.cli.options import input_file, json_option, lang_option, sensitivity_option, settings_from_flags


@click.command()
@input_file
@json_option
@sensitivity_option
@lang_option
@click.option(
    "--method",
    type=click.Choice(["ranker", "recipe"]),
    help="The learned ranker, or the much slower recipe of untrained next-sentence prediction.  [default: ranker]",
)
@click.option(
    "--ranker",
    type=click.Path(exists=True, dir_okay=False),
    help="A ranker written by `hubbub train threads`, in place of the shipped one.",
)
@click.option(
    "--timeline/--grouped",
    default=None,
    help="Show messages in input order, each marked with its thread, or thread by thread.  "
    "[default: timeline for a pipe, grouped for a file]",
)
def threads(file: str, as_json: bool, timeline: bool | None, **flags: object) -> None:
    """Sort a chat file into threads.

    FILE is JSON Lines, plain or gzipped, or - for stdin. A line needs room, author and text:

    \b
      {"room": "dev", "author": "ana", "text": "is CI down?", "ts": "2026-03-02T09:30:00Z"}

    \b
    Examples:
      hubbub threads chat.jsonl
      tail -f chat.jsonl | hubbub threads - --json --lang en
    """
    settings = settings_from_flags(**flags)

    from hubbub.cli.files import InputFile, write_json_lines
    from hubbub.embedded import ChatPipeline

    source = InputFile(file, settings.max_record_bytes)
    pipeline = ChatPipeline(settings)
    batches = source.through(pipeline.process)
    if as_json:
        for batch in batches:
            write_json_lines(placed.assignment for placed in batch)
    else:
        from hubbub.cli.thread_view import show_grouped, show_timeline

        show = show_timeline if (source.live if timeline is None else timeline) else show_grouped
        show(placed for batch in batches for placed in batch)
    source.warn(pipeline.notices())
    source.exit_if_any_refused()
