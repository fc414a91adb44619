"""What transformers makes of the same checkpoints, and tiny random checkpoints to ask it about."""

import numpy as np
import torch
import transformers

TEXTS = [
    "turn off the kitchen light",
    "Anyone know why apt says the package has no installation candidate?",
    "ok",
    "",
    "maria: did you try rebooting with the older kernel? it's under 'advanced options'",
    "내일 아침 일곱 시에 깨워 줘",
    "把客厅的灯关掉",
    "Où est ma commande ? 😀",
]
PAIRS = [
    ("how do I list hidden files?", "use ls -a"),
    ("how do I list hidden files?", "Penguins live mostly in the southern hemisphere."),
    ("what time is the meeting tomorrow", "it starts at ten, in the big room"),
    ("오늘 점심 뭐 먹을까?", "김치찌개 어때"),
    ("", ""),
]
LETTERS = "abcdefghijklmnopqrstuvwxyz"
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]

torch.set_num_threads(1)


def save_tiny(folder, family="bert", model_class=transformers.AutoModel, dtype=torch.float32, seed=0):
    sizes = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4, "max_position_embeddings": 128}
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 128
    torch.manual_seed(seed)
    model = model_class.from_config(transformers.AutoConfig.for_model(family, vocab_size=len(VOCABULARY), **sizes))
    with torch.no_grad():
        for parameter in model.parameters():  # fresh biases are zero, and would hide a mistake in their use
            parameter += 0.1 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder)
    transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(VOCABULARY)}).save_pretrained(folder)
    return str(folder)


def load(model, model_class=transformers.AutoModel):
    return model_class.from_pretrained(model, dtype=torch.float32), transformers.AutoTokenizer.from_pretrained(model)


@torch.no_grad()
def outputs(network, tokenizer, inputs, max_tokens=None):
    """The network's output for each text or pair, run alone."""
    results = []
    for each in inputs:
        tokens = tokenizer([each], truncation=bool(max_tokens), max_length=max_tokens, return_tensors="pt")
        if network.config.model_type == "distilbert":
            tokens.pop("token_type_ids", None)
        results.append(network(**tokens))
    return results


def mean_pooled(network, tokenizer, inputs, max_tokens=None):
    return np.array([each.last_hidden_state[0].mean(0) for each in outputs(network, tokenizer, inputs, max_tokens)])


def cosines(unit_vectors, vectors):
    return (unit_vectors * vectors).sum(axis=1) / np.linalg.norm(vectors, axis=1)
