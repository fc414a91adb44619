import pytest

from hubbub.settings.models import ModelSettings


@pytest.fixture
def settings(tmp_path):
    """Makes settings whose compiled models go to a cache of the test's own."""
    return lambda **values: ModelSettings(model_cache=tmp_path / "cache", **values)


@pytest.fixture
def tiny(tmp_path):
    from tests.models.reference import save_tiny

    return save_tiny(tmp_path / "tiny")
