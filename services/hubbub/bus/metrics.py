"""Prometheus metrics. Every label value comes from a fixed set: none holds a room, a user or text."""

from prometheus_client import Counter, Gauge, Histogram

EVENTS_IN = Counter("hubbub_events_in", "Records read and committed.", ["service", "topic"])
EVENTS_OUT = Counter("hubbub_events_out", "Records written and committed.", ["service", "topic"])
EVENTS_DROPPED = Counter("hubbub_events_dropped", "Records that went no further.", ["service", "reason"])
BATCH_RECORDS = Histogram(
    "hubbub_batch_records", "Input records per transaction.", ["service"], buckets=(1, 3, 10, 30, 100, 300, 1000, 3000)
)
STAGE_SECONDS = Histogram("hubbub_stage_seconds", "Time of one call into the stage, models included.", ["service"])
COMMIT_SECONDS = Histogram("hubbub_commit_seconds", "Time to write and commit one transaction.", ["service"])
LAG = Gauge("hubbub_consumer_lag", "Offsets not yet committed.", ["service", "topic", "partition"])
WAITS = Counter("hubbub_waits", "Times that work stopped to wait for Kafka or a model.", ["service", "on"])
OPEN_THREADS = Gauge("hubbub_open_threads", "Threads that can still be joined.", ["partition"])
CLUSTERS = Gauge("hubbub_clusters", "Clusters that the miner follows.", ["partition"])
ALERTS = Counter("hubbub_alerts", "Alerts raised.", ["kind"])
