import os

import hypothesis

from hubbub.settings import Settings

hypothesis.settings.register_profile(
    "hubbub", derandomize=True, deadline=None, database=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("hubbub")

# Tests run on default settings, and never reach a broker or Triton that the developer's shell names.
for name in Settings.model_fields.keys() - {"model_cache", "model_threads"}:
    os.environ.pop(f"HUBBUB_{name.upper()}", None)
for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "COLUMNS"):
    os.environ.pop(name, None)
