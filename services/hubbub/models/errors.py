from hubbub.errors import HubbubError


class ModelError(HubbubError):
    """A model cannot be used as configured. Trying again will not help."""


class ModelUnavailableError(HubbubError):
    """Triton is down, still loading or too slow. Nothing was lost: the same call may be made again."""
