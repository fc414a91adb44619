"""What some tests need beyond the package. A user's run skips them; under CI=true their absence is a failure."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason} (a failure because CI=true)", pytrace=False)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


def shared(relative):
    """A file of the public data sets or their reference tools, which are kept outside the repository."""
    path = Path(os.environ.get("HUBBUB_SHARED_DIR", ROOT.parent / "shared")) / relative
    if not path.exists():
        missing(f"{path} is missing; HUBBUB_SHARED_DIR names the folder with the public data")
    return path
