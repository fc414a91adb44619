from hubbub.models.triton_backend import ServedNsp


class TritonPythonModel(ServedNsp):
    """The next-sentence model that HUBBUB_LANG, HUBBUB_NSP and HUBBUB_NSP_ADAPTER select."""
