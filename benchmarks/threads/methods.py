"""The table's rows."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from benchmarks.threads import catd, density, recipe, time_gap
from benchmarks.threads.corpus import TRACKS, Corpus, Track
from benchmarks.threads.running import Tuned, run_threader
from hubbub.models.loading import load_nsp
from hubbub.threader.stage import Threader


class Method(NamedTuple):
    title: str
    tune: Callable[[Corpus], Tuned]
    tracks: dict[str, Track] = TRACKS


def _hubbub(corpus: Corpus) -> Tuned:
    settings = corpus.settings
    return Tuned({}, lambda chats: run_threader(chats, Threader(settings, lambda: load_nsp(settings))))


def _oracle_gap(corpus: Corpus) -> Tuned:
    """Tuned on the very chat that it is scored on, over every gap that occurs there: a ceiling for the rule."""
    chats = corpus.column("Korean")
    times = [[item.message.ts_ms or 0 for item in chat if item.message.kind != "system"] for chat in chats]
    gaps = {(later - earlier) / 60_000 for room in times for earlier, later in pairwise(room)}
    return time_gap.tune(chats, gaps=sorted(gaps))


_IRC = {name: track for name, track in TRACKS.items() if name != "korean"}
_MULTILINGUAL = {name: track._replace(lang=None) for name, track in TRACKS.items()}

METHODS = {
    "gap": Method("Time gap", lambda corpus: time_gap.tune(corpus.tuning)),
    "gap-oracle": Method("Time gap, oracle", _oracle_gap, {"korean": TRACKS["korean"]}),
    "speaker-gap": Method("Time gap per speaker", lambda corpus: time_gap.tune(corpus.tuning, per_speaker=True)),
    "dbscan": Method("DBSCAN", lambda corpus: density.tune_dbscan(corpus.tuning)),
    "dbscan-pca": Method("DBSCAN with PCA", lambda corpus: density.tune_dbscan(corpus.tuning, with_pca=True)),
    "optics": Method("OPTICS", lambda corpus: density.tune_optics(corpus.tuning)),
    "flow": Method("CATD FLOW", partial(catd.tune, variant="flow")),
    "match": Method("CATD MATCH", partial(catd.tune, variant="match")),
    "combine": Method("CATD COMBINE", partial(catd.tune, variant="combine")),
    "combine-names": Method("CATD COMBINE with mentions", partial(catd.tune, variant="combine", reads_names=True)),
    "recipe": Method("NSP recipe", recipe.tune),
    "hubbub-en": Method("Hubbub, `--lang en`", _hubbub, _IRC),
    "hubbub": Method("Hubbub, multilingual", _hubbub, _MULTILINGUAL),
}
