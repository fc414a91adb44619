from hubbub.models.triton_backend import ServedSbert


class TritonPythonModel(ServedSbert):
    """The sentence encoder that HUBBUB_LANG and HUBBUB_ENCODER select; for queries, with HUBBUB_ENCODER_ADAPTER."""
