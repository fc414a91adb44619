"""Whether a series is far above its own history.

A series is measured against the rest of the traffic, so neither the common daily rhythm nor a general rise is a burst.
Its usual level is the higher of its whole history's and of the same hours on earlier days.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from hubbub.settings.miner import MinerSettings

_WEEK_HOURS = 7 * 24
_MIN_HISTORY_HOURS = 24


class Burst(NamedTuple):
    series: int
    steps: int
    queries: int
    usual: float


def find_bursts(
    counts: NDArray[Any],
    traffic: NDArray[Any],
    step_hours: int,
    spans: Sequence[int],
    settings: MinerSettings,
    watched: int,
) -> list[Burst]:
    """`counts` has a row per series and, like `traffic`, a column per step, the present one first.

    Each span, a number of latest steps, is tried in turn; a series is reported with the first that is a burst.
    The allowance of false alarms is shared among `watched` series.
    """
    own = counts.astype(np.float64)
    rest = np.maximum(traffic - own, 0)
    steps = np.arange(len(traffic))
    reach = int(steps[traffic > 0].max(initial=0))
    chance = settings.false_bursts_per_week * step_hours / (_WEEK_HOURS * watched * len(spans))
    bursts: dict[int, Burst] = {}
    for span in spans:
        if (reach + 1 - span) * step_hours < _MIN_HISTORY_HOURS:
            continue
        now, rest_now = own[:, :span].sum(axis=1), rest[:, :span].sum(axis=1) + 1
        past = steps >= span
        # An hour's slack on each side, since habits are not punctual.
        same_hours = past & ((steps * step_hours + 1) % 24 <= span * step_hours + 1) & (steps * step_hours >= 23)
        before, rest_before = own[:, past].sum(axis=1) + 1, rest[:, past].sum(axis=1) + 1
        daily = own[:, same_hours].sum(axis=1) / (rest[:, same_hours].sum(axis=1) + 1)
        rest_before = before / np.maximum(before / rest_before, daily)
        usual = rest_now * before / rest_before
        # The chance of so many, were the rate unchanged: a binomial tail, given the count of both periods together.
        tail = betainc(np.maximum(now, 1), before, rest_now / (rest_now + rest_before))
        high = (now >= settings.min_queries) & (now >= settings.burst_ratio * usual) & (tail < chance)
        # A share also rises when the rest falls away, as in an outage; the count itself must have risen too.
        high &= now / span >= 1.5 * (before - 1) / (reach + 1 - span)
        for series in np.flatnonzero(high).tolist():
            bursts.setdefault(series, Burst(series, span, int(now[series]), float(usual[series])))
    return [bursts[series] for series in sorted(bursts)]
