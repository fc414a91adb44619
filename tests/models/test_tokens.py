import functools
from dataclasses import replace

import pytest
from hypothesis import example, given, settings, strategies
from tokenizers import Tokenizer

from hubbub.models import catalog
from hubbub.models.compiled import TOKENIZER_FILE, Recipe, open_compiled
from hubbub.models.tokens import Tokeniser

MODELS = [catalog.ENGLISH_SBERT, catalog.MULTILINGUAL_SBERT]
WORDS = [
    "reboot",
    " ",
    "  ",
    "안녕하세요",
    "关灯",
    "<s>",
    "<mask>",
    "[SEP]",
    "＜s＞",
    "ㅋㅋ",
    "\0",
    "𒀀",
    "aaaa",
    "ﬁ",
    "?",
]
texts = strategies.lists(strategies.sampled_from(WORDS) | strategies.text(max_size=5), max_size=25).map("".join)


@functools.cache
def whole_tokenizer(model):
    folder, _ = open_compiled(Recipe("encoder", model), None)
    return Tokenizer.from_file(str(folder / TOKENIZER_FILE))


def both(model, max_tokens):
    """A tokeniser that has just started, and the library's own with its own truncation."""
    folder, manifest = open_compiled(Recipe("encoder", model), None)
    whole_tokenizer(model).enable_truncation(max_tokens)
    return Tokeniser(folder, replace(manifest, max_tokens=max_tokens)), whole_tokenizer(model)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(texts, texts, strategies.integers(8, 40))
@example("", "one two three four five six seven eight nine", 8)
def test_texts_and_pairs_get_the_librarys_tokens(model, earlier, later, max_tokens):
    ours, theirs = both(model, max_tokens)
    assert ours.texts([earlier])[0].ids == theirs.encode(earlier).ids
    pair = theirs.encode(earlier, later)
    assert ours.pairs([(earlier, later)]) == [(pair.ids, pair.type_ids)]


@pytest.mark.parametrize("model", MODELS)
def test_long_texts_get_the_librarys_tokens(model):
    ours, theirs = both(model, 32)
    long_texts = ["word " * 2000, " " * 9000 + "late start", "把客厅的灯关掉" * 900]
    if model == catalog.ENGLISH_SBERT:  # one unknown token; how Unigram splits such a run depends on where it is cut
        long_texts.append("x" * 5000 + " end")
    assert [tokens.ids for tokens in ours.texts(long_texts)] == [theirs.encode(text).ids for text in long_texts]


def test_only_the_start_of_a_long_text_is_read():
    ours, theirs = both(catalog.ENGLISH_SBERT, 32)
    untokenisable = "\ud800"
    assert ours.texts(["word " * 2000 + untokenisable])[0].ids == theirs.encode("word " * 100).ids
