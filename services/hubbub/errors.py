"""Errors whose message is written for the user."""


class HubbubError(Exception):
    """Work cannot go on; the message names the cause and, where there is one, the remedy."""


class RefusedRecordError(HubbubError):
    """One record is unusable. The rest of the stream is not affected."""
