"""Cards as people type them, made plain. Nothing is dropped: what is not understood stays, to be refused."""

import re
import unicodedata

from cardkit.errors import UnreadableError

LONGEST_TEXT = 1000  # characters; two whole decks in Chinese take under 600
SMALL_JOKER, BIG_JOKER = "SB", "HR"
ORDER = "3456789TJQKA2BR"
RANK = "[2-9TJQKA]"
DASHES = "-‐‑–—―−"
CLOSING = "。.! \t\n"

_SUITS = {
    "♠": ("黑桃", "♤"),
    "♥": ("红桃", "紅桃", "红心", "紅心", "♡", "❤"),
    "♣": ("梅花", "草花", "♧"),
    "♦": ("方块", "方塊", "方片", "♢"),
}
_SPELLINGS = {
    **dict.fromkeys(("10", "0"), "T"),
    **{spelling: suit for suit, spellings in _SUITS.items() for spelling in spellings},
    **dict.fromkeys(("小王", "小鬼", "w"), f" {SMALL_JOKER} "),
    **dict.fromkeys(("大王", "大鬼", "W"), f" {BIG_JOKER} "),
    **dict.fromkeys(("\ufe0e", "\ufe0f"), ""),  # these follow a suit that was typed as an emoji
}
_SPELLING = re.compile("|".join(_SPELLINGS))
_COPIES = {"单": 1, "一": 1, "对": 2, "两": 2, "二": 2, "三": 3, "四": 4, "五": 5, "六": 6, "七": 7, "八": 8}
_CARD = rf"(?:[♠♥♣♦SHCD]?{RANK}|{SMALL_JOKER}|{BIG_JOKER})"
# 对4, 一对44 and 三个5, unless other cards follow at once: 对345 could be a pair and two singles, or three pairs.
_COUNTED = re.compile(rf"(?:一?([对单])[子张]?|([一两二三四五六七八])[个张]) *({_CARD})((?: *\3)*)(?![♠♥♣♦A-Z2-9])")
# The name of a long play says nothing that its cards do not, if they are all there.
_NAMED = re.compile(r"(?:同花顺|顺子|三连对|连对|飞机|钢板|木板|炸弹|[三四]带[一二两]对?)(?=(?:\W*[A-Z2-9]){4})")
_ALL_JOKERS = re.compile("天王炸|王炸|火箭")


def plain_text(text: str, jokers: int = 1) -> str:
    """Upper case, with ten as T, jokers as SB and HR, and any suit that was not a letter as one of ♠♥♣♦.

    The pack has so many `jokers` of each kind.
    """
    if len(text) > LONGEST_TEXT:
        raise UnreadableError(f"{len(text):,} characters is too long for cards; the limit is {LONGEST_TEXT:,}")
    text = unicodedata.normalize("NFKC", text).rstrip(CLOSING)
    text = re.sub(r"\w*[wW]\w*", _check_joker_case, text)
    text = _SPELLING.sub(lambda match: _SPELLINGS[match[0]], text).upper()
    text = _ALL_JOKERS.sub(f" {SMALL_JOKER} {BIG_JOKER} " * jokers, _english_jokers(text))
    text = _COUNTED.sub(_counted, _NAMED.sub(" ", text))
    return " ".join(map(_without_dashes, re.findall(r"[^\s,、;+带和]+", text)))


def _check_joker_case(word: re.Match[str]) -> str:
    if re.search("[e-gil-pu-vyz]", word[0], re.I):  # an English word, whose w is no joker
        raise UnreadableError(f"cannot read {word[0]!r} as cards")
    return word[0]


def _english_jokers(text: str) -> str:
    """BJ and RJ are the black and the red joker. Alone, either could also be a joker and a jack."""
    text = re.sub(r"\b(BJ|RJ)(BJ|RJ)\b", r"\1 \2", text)
    words = set(re.findall(r"\b[BR]J\b", text))
    if len(words) == 2:
        return re.sub(r"\bRJ\b", BIG_JOKER, re.sub(r"\bBJ\b", SMALL_JOKER, text))
    if words or ("BJ" in text and "RJ" in text):
        word = min(words, default="BJ")
        raise UnreadableError(f"{word} could be a joker, or a joker and a jack; write the jokers as SB and HR")
    return text


def _counted(phrase: re.Match[str]) -> str:
    copies, card = _COPIES[phrase[1] or phrase[2]], phrase[3]
    written = 1 + phrase[4].count(card)
    if written not in (1, copies):
        raise UnreadableError(f"{phrase[0]!r} names {copies} cards and shows {written}")
    return f" {card} " * copies


def _without_dashes(word: str) -> str:
    """Dashes go between cards, but a single one between two ranks may stand for all that lie between."""
    parts = re.split(f"[{DASHES}]+", word)
    if len(parts) == 1 or not all(parts):
        return word
    ends = re.fullmatch(rf"([♠♥♣♦SHC]?({RANK}))\1*[{DASHES}]+([♠♥♣♦SHCD]?({RANK}))\3*", word.removeprefix("D"))
    if ends and len(parts[0]) == len(parts[1]) and abs(ORDER.index(ends[2]) - ORDER.index(ends[4])) > 1:
        raise UnreadableError(f"{word!r} could be two ranks, or all from one to the other; write every card")
    return " ".join(parts)


def words_of(plain: str) -> list[str]:
    """With suits as SHCD, each joined to the rank that follows it."""
    text = plain.translate(str.maketrans("♠♥♣♦", "SHCD"))
    return re.sub(rf"\b((?:[SHCD]{RANK})*[SHCD]) +(?={RANK})", r"\1", text).split()


def suited_cards(word: str) -> list[str]:
    """A word's cards, suit first, if it holds nothing but cards with suits. Otherwise none."""
    cards = re.findall(f"{SMALL_JOKER}|{BIG_JOKER}|[SHCD]{RANK}|{RANK}[SHCD]", word)
    return [card if card[0] in "SHCD" else card[::-1] for card in cards] if "".join(cards) == word else []


def plain_rank(text: str) -> str:
    if len(text) == 1 and text in ORDER:
        return text
    rank = plain_text(text).replace(" ", "")
    return rank[1] if rank in (SMALL_JOKER, BIG_JOKER) else rank
