"""DBSCAN and OPTICS over a weighted mean of cosine distance, a different-speaker flag and the time gap.

They see a whole room at once, later messages included. Noise and system lines are threads of their own.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product

import numpy as np
from sklearn import config_context
from sklearn.cluster import DBSCAN, cluster_optics_xi, compute_optics_graph
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from benchmarks.threads.running import Found, Point, Tuned, measure, search
from hubbub.training.threads.labelled import Chat

TRIALS = 240
_RANGES = {"speaker": (0.03, 5), "minute": (0.003, 1), "eps": (0.2, 0.95)}
"""The weights are relative to the cosine's."""
_MIN_SAMPLES = (2, 3, 4)
_COMPONENTS = (8, 16, 32, 64, 128)
_XIS = (0.001, 0.01, 0.03, 0.1, 0.2)
_CLUSTER_SIZES = (2, 4, 8, 16)


class Room:
    def __init__(self, chat: Chat, components: int | None = None) -> None:
        self._chat = chat
        self._spoken = [at for at, item in enumerate(chat) if item.message.kind != "system"]
        messages = [chat[at].message for at in self._spoken]
        encoded = [at for at, message in enumerate(messages) if message.vector is not None]
        vectors = np.array([messages[at].vector for at in encoded], dtype=np.float32)
        if components:
            vectors = normalize(PCA(min(components, *vectors.shape), svd_solver="full").fit_transform(vectors))
        # Filler says nothing either way, so it is at the mean distance from everything.
        distances = np.maximum(1 - vectors @ vectors.T, 0)
        self._cosine = np.full((len(messages), len(messages)), distances.mean())
        self._cosine[np.ix_(encoded, encoded)] = distances
        np.fill_diagonal(self._cosine, 0)
        speakers = np.unique([message.author for message in messages], return_inverse=True)[1]
        minutes = np.array([(message.ts_ms or 0) / 60_000 for message in messages])
        self._other_speaker = (speakers[:, None] != speakers).astype(np.float32)
        self._gap_minutes = np.abs(minutes[:, None] - minutes).astype(np.float32)

    def distances(self, speaker: float, minute: float) -> np.ndarray:
        return (self._cosine + speaker * self._other_speaker + minute * self._gap_minutes) / (1 + speaker + minute)

    def found(self, labels: np.ndarray) -> Found:
        clusters = {at: label for at, label in zip(self._spoken, labels.tolist(), strict=True) if label >= 0}
        return [(item, clusters.get(at, item.message.id)) for at, item in enumerate(self._chat)]


def dbscan(room: Room, point: Point) -> Found:
    clusterer = DBSCAN(point["eps"], min_samples=point["min_samples"], metric="precomputed")
    return room.found(clusterer.fit_predict(room.distances(point["speaker"], point["minute"])))


def _ordering(room: Room, speaker: float, minute: float, min_samples: int) -> dict[str, np.ndarray]:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        ordering, _, reachability, predecessor = compute_optics_graph(
            room.distances(speaker, minute),
            min_samples=min_samples,
            max_eps=np.inf,
            metric="precomputed",
            p=2,
            metric_params=None,
            algorithm="brute",
            leaf_size=30,
            n_jobs=None,
        )
    return {"ordering": ordering, "reachability": reachability, "predecessor": predecessor}


def optics(room: Room, point: Point, ordering_of: Callable[..., dict[str, np.ndarray]] = _ordering) -> Found:
    """Clusters are the valleys of the reachability plot. A flat cut through it would be DBSCAN again."""
    graph = ordering_of(room, point["speaker"], point["minute"], point["min_samples"])
    with np.errstate(divide="ignore"):  # a repeated message is at distance 0
        labels, _ = cluster_optics_xi(
            **graph, min_samples=point["min_samples"], min_cluster_size=point["cluster_size"], xi=point["xi"]
        )
    return room.found(labels)


def _tuned(cluster: Callable[[Room, Point], Found], point: Point) -> Tuned:
    return Tuned(
        point, lambda chats: [pair for chat in chats for pair in cluster(Room(chat, point.get("components")), point)]
    )


def _scorer(chats: Sequence[Chat], cluster: Callable[[Room, Point], Found]) -> Callable[[Point], tuple[float, float]]:
    rooms = cache(lambda components: [Room(chat, components) for chat in chats])
    return lambda point: measure([pair for room in rooms(point.get("components")) for pair in cluster(room, point)])


def tune_dbscan(chats: Sequence[Chat], with_pca: bool = False, trials: int = TRIALS) -> Tuned:
    choices = {"min_samples": _MIN_SAMPLES} | ({"components": _COMPONENTS} if with_pca else {})
    return _tuned(dbscan, search(_scorer(chats, dbscan), _RANGES, choices, trials))


def tune_optics(chats: Sequence[Chat], trials: int = TRIALS) -> Tuned:
    """An ordering is slow, so the weights are tried only around DBSCAN's best."""
    around = tune_dbscan(chats, trials=trials).settings
    names = ("speaker", "minute", "min_samples", "xi", "cluster_size")
    grid = product([around["speaker"]], [around["minute"] / 4, around["minute"]], (2, 4), _XIS, _CLUSTER_SIZES)
    points = (dict(zip(names, values, strict=True)) for values in grid)
    return _tuned(optics, max(points, key=_scorer(chats, partial(optics, ordering_of=cache(_ordering)))))
