"""A quick start for large Unigram vocabularies.

The multilingual tokenizer takes most of a second and a few hundred megabytes to index its 250,000 pieces, which is more
than a small file costs to encode. A text can use only the pieces that occur in it, so a tokenizer that knows just those
splits it in exactly the same way. The first few texts get such a tokenizer; the whole one is loaded when more come.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

_PIECES_FILE = "pieces.npy"  # sorted, so that a search reads only a few pages
_ENTRIES_FILE = "piece-entries.npy"
_SKELETON_FILE = "tokenizer-skeleton.json"


def write_piece_index(tokenizer: Tokenizer, folder: Path) -> None:
    """Writes nothing for other kinds of tokenizer, which load quickly."""
    description = json.loads(tokenizer.to_str())
    model = description["model"]
    if model["type"] != "Unigram" or model.get("byte_fallback") or model["unk_id"] is None:
        return
    vocabulary = model["vocab"]
    added = {token["id"] for token in description["added_tokens"]}
    last_fixed = max(model["unk_id"], *tokenizer.encode("", "").ids)  # these ids are written into the description
    if last_fixed > 1000 or max(added, default=0) >= len(vocabulary):
        return
    scores = [score for _, score in vocabulary]
    rarest = int(np.argmin(scores))  # the penalty for an unknown character is reckoned from its score
    kept = sorted({*range(last_fixed + 1), *added, rarest})
    model["vocab"] = [vocabulary[index] for index in kept]
    for token in description["added_tokens"]:
        token["id"] = kept.index(token["id"])
    (folder / _SKELETON_FILE).write_text(json.dumps({"ids": kept, "tokenizer": description}), encoding="utf-8")

    pieces = np.array([piece for piece, _ in vocabulary])
    order = np.argsort(pieces, kind="stable")
    order = order[~np.isin(order, kept)]
    np.save(folder / _PIECES_FILE, pieces[order])
    np.save(
        folder / _ENTRIES_FILE, np.rec.fromarrays([order, np.array(scores)[order]], formats="i4,f8", names="id,score")
    )


class PieceIndex:
    def __init__(self, folder: Path) -> None:
        skeleton = json.loads((folder / _SKELETON_FILE).read_bytes())
        self._ids: list[int] = skeleton["ids"]
        self._description = skeleton["tokenizer"]
        self._skeleton = Tokenizer.from_str(json.dumps(self._description))
        self._pieces = np.load(folder / _PIECES_FILE, mmap_mode="r")
        self._entries = np.load(folder / _ENTRIES_FILE, mmap_mode="r")

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _SKELETON_FILE).exists()

    def tokenizer_for(self, texts: Sequence[str]) -> tuple[Tokenizer, list[int]]:
        """A tokenizer that is right for `texts` alone, and the true id behind each of its own."""
        # To the skeleton nearly all is unknown, so its tokens spell out the normalised text.
        spellings = {"".join(encoding.tokens) for encoding in self._skeleton.encode_batch(list(texts))}
        longest = self._pieces.dtype.itemsize // np.dtype("U1").itemsize
        starts = {text[start : start + longest] for text in spellings for start in range(len(text))}
        windows = np.array(sorted(starts), dtype=self._pieces.dtype)
        found: set[int] = set()
        for length in range(1, longest + 1):
            prefixes = windows.astype(f"U{length}").astype(self._pieces.dtype)
            places = np.minimum(np.searchsorted(self._pieces, prefixes), len(self._pieces) - 1)
            nearest = self._pieces[places]
            found.update(places[nearest == prefixes].tolist())
            windows = windows[nearest.astype(f"U{length}") == prefixes]  # those that some piece starts with
        rows = sorted(found)
        entries, model = self._entries[rows], self._description["model"]
        vocabulary = [*model["vocab"], *zip(self._pieces[rows].tolist(), entries["score"].tolist(), strict=True)]
        tokenizer = Tokenizer.from_str(json.dumps(self._description | {"model": model | {"vocab": vocabulary}}))
        return tokenizer, self._ids + entries["id"].tolist()
