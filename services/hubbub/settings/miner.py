"""Settings of the miner."""

from pydantic import Field

from hubbub.settings.base import SettingsGroup


class MinerSettings(SettingsGroup):
    window_hours: int = Field(6, ge=2, le=24)
    """How many hours of event time pass between two looks at the clusters."""

    half_life_days: float = Field(7, gt=0)
    """After how many days of traffic an unhandled query counts for half."""

    min_queries: int = Field(8, ge=5)
    """The fewest queries that an alert rests on."""

    min_users: int = Field(3, ge=1)
    """The fewest distinct users that an alert rests on, where queries name their user."""

    burst_ratio: float = Field(3, gt=1)
    """How many times its usual share of the traffic a skill or cluster must reach to be a burst."""

    false_bursts_per_week: float = Field(0.05, gt=0)
    """How many burst alerts chance alone may raise in a week, over all skills of one app and language."""

    max_micro_clusters: int = Field(12_000, ge=64)
    """How many micro-clusters summarise the unhandled queries of one app and language."""

    max_skills: int = Field(2_000, ge=1)
    """How many known skills are followed in one app and language; the quietest gives way to a new one."""

    max_decided_clusters: int = Field(2_000, ge=1)
    """How many clusters of one app and language may carry a decision; one on a further cluster is refused."""

    max_phrasings: int = Field(500, ge=1, le=2_000)
    """How many of a cluster's wordings its event, and so an export, holds."""

    max_pools: int = Field(256, ge=1)
    """How many pairs of app and language one miner follows; a small, quiet one gives way to a new one."""

    repeat_horizon_queries: int = Field(200_000, ge=1)
    """A query is dropped if its app and id are those of one of this many latest queries."""

    reorder_buffer_queries: int = Field(100_000, ge=0)
    """How many queries may wait for a source partition that is behind the others."""
