from hubbub.models.triton_backend import ServedBert


class TritonPythonModel(ServedBert):
    """Stock BERT for HUBBUB_LANG, mean-pooled."""
