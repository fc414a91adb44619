"""How many cores this process may keep busy."""

import math
import os
from pathlib import Path


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that it may run on, or its container's CPU limit if that is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        if all((cgroup / name).exists() for name in files):
            quota_us, period_us = " ".join((cgroup / name).read_text() for name in files).split()
            if quota_us.isdigit():  # no limit is "max" or -1
                return min(cores, math.ceil(int(quota_us) / int(period_us)))
    return cores
