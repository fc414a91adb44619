"""The text that models read, and the texts that they are spared."""

import unicodedata

import regex

# Far more than any encoder reads. It also bounds Unicode normalisation, which is quadratic in stacked accents.
MAX_NORMALISED_CHARS = 4000

_BARE_JAMO = r"\u3131-\u318e\uffa0-\uffdc"
# NFKC would turn the ㅋㅋ of laughter into letters that fuse with their neighbours.
_SPACE_LIKE = regex.compile(rf"\x1b\[[\d;]{{0,20}}m|[\p{{Cc}}{_BARE_JAMO}]")
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200c\u200d]]", regex.V1)  # the two joiners are part of spelling
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")  # phones type the curly ones
_NOT_CONTENT = regex.compile(rf"[[^\p{{L}}\p{{M}}\p{{N}}]{_BARE_JAMO}\p{{Variation_Selector}}\u20e3]+", regex.V1)
_EMOJI_CODE = regex.compile(r"<a?:\w{1,64}:\d{1,20}>|(?<![\w:]):[a-z0-9_+-]{1,64}:(?::[a-z0-9_+-]{1,64}:)*(?!\w)")
_PLACEHOLDER = regex.compile(
    r"""[\[<(]? (?:
        (?:\d+\ )?(?:photo|image|picture|video|sticker|emoticon|gif|media|audio|voice\ (?:message|note))s?(?:\ omitted)?
        | 사진(?:\ \d+장)? | 이모티콘 | 동영상 | 음성\ ?메시지 | 스티커
    ) [\]>)]?
    | \[ (?:图片|圖片|照片|表情|动画表情|贴图|貼圖|视频|影片|语音|写真|スタンプ|動画) \]""",
    regex.IGNORECASE | regex.VERBOSE,
)
_HAN = regex.compile(r"\p{Han}")
_INTERJECTIONS = regex.compile(r"[哈呵嘿嘻嗯哦噢喔啊呀哇额呃唉笑]+|好的|好|是的|是|对|對")
_LETTER = regex.compile(r"\p{L}")
_SYLLABLE = regex.compile(r"[\p{Han}\p{Hangul}]")
_HESITATION = regex.compile(r"(?:u++[hm]++|h++m++|erm?|ah++|[음어嗯呃啊])++", regex.IGNORECASE)


def normalise(text: str) -> str:
    """NFKC with single spaces and straight quotes, without control codes, invisible characters or bare jamo."""
    text = text[:MAX_NORMALISED_CHARS]
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _SPACE_LIKE.sub(" ", text)))
        text = text.translate(_STRAIGHT_QUOTES)
    return " ".join(text.split())[:MAX_NORMALISED_CHARS]


def is_filler(text: str) -> bool:
    """Whether a chat message, as typed, says nothing about its topic. Two Chinese characters are a whole word."""
    text = text.strip()[:MAX_NORMALISED_CHARS]
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    if _PLACEHOLDER.fullmatch(text):
        return True
    content = _NOT_CONTENT.sub("", _EMOJI_CODE.sub("", text) if ":" in text else text)
    if _HAN.search(content):
        return bool(_INTERJECTIONS.fullmatch(content))
    return len(content) <= 2


def is_noise(normalised: str) -> bool:
    """Whether a query cannot be a request: no letters, one letter over and over, or a hesitation. 停 is a request."""
    content = _NOT_CONTENT.sub("", normalised)
    if not _LETTER.search(content) or _HESITATION.fullmatch(content):
        return True
    return not content.strip(content[0]) and not _SYLLABLE.match(content)
