from hubbub.models.triton_backend import ServedSbert


class TritonPythonModel(ServedSbert):
    """The sentence encoder that HUBBUB_LANG, HUBBUB_ENCODER and HUBBUB_ENCODER_ADAPTER select."""
