"""Every cell of every table: its name, and how to compute it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from statistics import mean

import numpy as np

from benchmarks.skills import algorithms, encoders, fusion, mining, peers
from benchmarks.skills.corpus import LANGUAGES, Corpus
from benchmarks.skills.measures import scores, silhouette
from benchmarks.skills.scalings import SCALINGS, scaled

METHOD_SET = "clinc150-test"
_SEEDS = range(3)
_ELBOW_CANDIDATES = range(25, 401, 25)
_DBSCAN_RADII = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
_MOST_RUNS = 16


@dataclass(frozen=True)
class Result:
    runs: list[np.ndarray]  # a cluster for each query, in each repeat; the scores are their means
    silhouette: float | None = None
    cpu_s: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Trial:
    key: str
    table: str
    title: str
    run: Callable[[Corpus], Result | None]  # None where the row does not apply
    data_set: str = METHOD_SET
    column: str = ""  # only in a table whose columns are trials


def _result(vectors, runs: list[np.ndarray], distance: str = "euclidean", note: str = "") -> Result:
    widths = [silhouette(vectors, run, distance) for run in runs]
    return Result(runs, None if None in widths else mean(widths), note=note)


def _told_k(corpus: Corpus, vectors) -> Result:
    return _result(vectors, [algorithms.k_means(vectors, len(set(corpus.intents)), seed) for seed in _SEEDS])


@cache
def _pooled(corpus: Corpus, alias: str) -> np.ndarray:
    return corpus.vectors(corpus.encoder(alias, unit=False))


@cache
def _points(corpus: Corpus) -> np.ndarray:
    return scaled(corpus.stock_vectors)


@cache
def _elbow(corpus: Corpus) -> int:
    return algorithms.elbow(_points(corpus), _ELBOW_CANDIDATES)


@cache
def _elbow_run(corpus: Corpus, seed: int) -> np.ndarray:
    return algorithms.k_means(_points(corpus), _elbow(corpus), seed)


def _encoders() -> Iterator[Trial]:
    def words(corpus: Corpus) -> Result:
        return _told_k(corpus, scaled(encoders.averaged_word_vectors(corpus.texts, corpus.checkpoint("bert"))))

    def adapted(corpus: Corpus) -> Result | None:
        if corpus.adapter is None:
            return None
        encoder = corpus.encoder(adapter=corpus.adapter)
        return replace(_told_k(corpus, scaled(corpus.vectors(encoder))), note=encoder.name)

    for key, title, run in (
        ("tf-idf", "TF-IDF", lambda corpus: _told_k(corpus, encoders.tf_idf(corpus.texts))),
        ("words", "Averaged word vectors", words),
        ("bert", "Mean-pooled BERT", lambda corpus: _told_k(corpus, scaled(_pooled(corpus, "bert")))),
        ("sbert", "Sentence encoder", lambda corpus: _told_k(corpus, _points(corpus))),
        ("adapted", "Sentence encoder, adapted", adapted),
    ):
        yield Trial(f"encoder-{key}", "Encoders", title, run)


def _scalings() -> Iterator[Trial]:
    def run(alias: str, scaling: str, l2: bool, distance: str, corpus: Corpus) -> Result:
        vectors, k = scaled(_pooled(corpus, alias), scaling, l2=l2), len(set(corpus.intents))
        return Result([algorithms.k_means(vectors, k, seed, distance) for seed in _SEEDS])

    models, distances = {"bert": "BERT", "sbert": "Sentence"}, {"euclidean": "Euclidean", "cosine": "cosine"}
    for scaling, l2, alias, distance in product(SCALINGS, (False, True), models, distances):
        yield Trial(
            f"scaling-{alias}-{scaling}{'-l2' * l2}-{distance}",
            "Scalings",
            scaling.capitalize().replace("-n", " n") + ", L2" * l2,
            partial(run, alias, scaling, l2, distance),
            column=f"{models[alias]}, {distances[distance]}",
        )


def _algorithms() -> Iterator[Trial]:
    def k_means(corpus: Corpus) -> Result:
        return _result(_points(corpus), [_elbow_run(corpus, seed) for seed in _SEEDS])

    def hierarchical(linkage: str, corpus: Corpus) -> Result:
        return _result(_points(corpus), [algorithms.hierarchical(_points(corpus), _elbow(corpus), linkage)])

    def dbscan(told: bool, corpus: Corpus) -> Result:
        points = _points(corpus)
        radii = _DBSCAN_RADII if told else [algorithms.dbscan_radius(points)]
        runs = {radius: algorithms.dbscan(points, radius) for radius in radii}
        best = max(runs, key=lambda radius: scores(corpus.intents, runs[radius])["ari"])
        return _result(points, [runs[best]], note=f"radius {best:.2f}")

    for key, title, run in (
        ("k-means", "k-means, K from the elbow", k_means),
        ("ward", "Hierarchical, Ward, same K", partial(hierarchical, "ward")),
        ("average", "Hierarchical, average link, same K", partial(hierarchical, "average")),
        ("dbscan", "DBSCAN, radius from the knee", partial(dbscan, False)),
        ("dbscan-best", "DBSCAN, radius picked by the labels", partial(dbscan, True)),
    ):
        yield Trial(f"algorithm-{key}", "Algorithms", title, run)


def _fusions() -> Iterator[Trial]:
    def run(count: int, rules: fusion.Rules, corpus: Corpus) -> Result:
        runs = [_elbow_run(corpus, seed) for seed in range(_MOST_RUNS)]
        if count == 1:
            return _result(_points(corpus), runs)
        # Every row draws on all the runs, in separate sets, so that no row has luckier seeds.
        sets = [runs[start : start + count] for start in range(0, _MOST_RUNS, count)]
        passed = sum(len(fusion.agreeing(each, rules.min_ari)) for each in sets)
        fused = [fusion.fuse(_points(corpus), each, rules) for each in sets]
        return _result(_points(corpus), fused, note=f"{passed} of {_MOST_RUNS} runs pass the gate")

    for count in (1, 2, 4, 8, _MOST_RUNS):
        title = f"{count} runs" if count > 1 else "1 run, not fused"
        yield Trial(f"fusion-{count}", "Fusion", title, partial(run, count, fusion.Rules()))
    for key, title, rules in (
        ("any-centre", "every centre kept", fusion.Rules(min_recurrence=0)),
        ("no-pairs", "pairs not kept together", fusion.Rules(min_together=None)),
        ("any-size", "no minimum size", fusion.Rules(min_size=1)),
        ("strict-gate", "gate at ARI 75", fusion.Rules(min_ari=0.75)),
    ):
        yield Trial(f"fusion-{key}", "Fusion", f"{_MOST_RUNS} runs, {title}", partial(run, _MOST_RUNS, rules))


def _timed(cluster: Callable[[], np.ndarray]) -> Result:
    began_s = time.process_time()
    labels = cluster()
    return Result([labels], cpu_s=time.process_time() - began_s)


def _peer(library: str, cluster: Callable[[list[str], np.ndarray], np.ndarray], corpus: Corpus) -> Result:
    peers.warm_up(library)
    return _timed(partial(cluster, corpus.texts, corpus.stock_vectors))


def _hubbub(corpus: Corpus) -> Result:
    encoder = corpus.encoder()
    queries = mining.encoded_queries(corpus.texts, corpus.settings, encoder)
    encoder.save()
    return _timed(partial(mining.mine, queries, len(corpus.texts), corpus.settings, encoder))


def _side_by_side() -> Iterator[Trial]:
    def evoc(_: list[str], vectors: np.ndarray) -> np.ndarray:
        return peers.reassigned(vectors, peers.evoc(vectors))

    large_topics = partial(peers.bertopic, min_topic_size=50)
    rows = (
        ("bertopic", "BERTopic", partial(_peer, "bertopic", peers.bertopic)),
        ("bertopic-50", "BERTopic, topics of 50 or more", partial(_peer, "bertopic", large_topics)),
        ("bertopic-merged", "BERTopic, `merge_models`", partial(_peer, "bertopic", peers.bertopic_merged)),
        ("evoc", "EVoC", partial(_peer, "evoc", evoc)),
        ("dbstream", "DBSTREAM", partial(_peer, "river", lambda _, vectors: peers.dbstream(vectors))),
        ("hubbub", "Hubbub", _hubbub),
    )
    for data_set, (key, title, run) in product(LANGUAGES, rows):
        yield Trial(f"side-{key}.{data_set}", f"Side by side, {data_set}", title, run, data_set)


TRIALS = [*_side_by_side(), *_encoders(), *_scalings(), *_algorithms(), *_fusions()]
