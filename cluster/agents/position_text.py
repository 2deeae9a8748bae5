"""A position as a person writes it down: `key: value` lines in English or Chinese, or else a JSON object."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cardkit.errors import InputError
from cardkit.text import is_pass_word
from cardkit.typed_cards import CLOSING
from cluster.errors import describe_invalid

LONGEST_POSITION = 64 * 1024
_CHINESE_KEYS = {
    "手牌": "hand",
    "出牌": "plays",
    "级牌": "level",
    "身份": "role",
    "叫分": "bids",
    "叫地主": "calls",
    "加倍": "doubles",
    "底牌": "extra",
    "规则": "rules",
    "座位": "seat",
    "级数": "levels",
    "名次": "previous",
    "进贡": "tribute",
    "抗贡": "resisted",
    "剩余": "left",
    "已出": "gone",
    "未见": "unseen",
    "要压": "beat",
    "明牌": "others",
}
_SEPARATOR = r"[,，;；、/|。]\n?|\n"
_YES, _NO = ("yes", "call", "rob", "double", "叫", "抢", "加倍"), ("no", "不抢", "不加倍", "不加")
_CHINESE_BIDS = str.maketrans("一二两三", "1223")


def _split(text: str) -> list[str]:
    """An empty slot is a pass, as in DouZero's logs. One separator at the end, with no other gap, only closes."""
    lines = "\n".join(filter(None, map(str.strip, text.splitlines())))
    slots = [slot.strip() for slot in re.split(_SEPARATOR, lines.rstrip("。"))]
    return slots[:-1] if not slots[-1] and all(slots[:-1]) else slots


def _slots(text: object) -> object:
    return _split(text) if isinstance(text, str) else text


def _words(text: object) -> object:
    if not isinstance(text, str):
        return text
    return re.findall(r"[^\s,，;；、/|]+", re.sub(r"(?i)\bseat\s+", "", text.rstrip(CLOSING)))


def _bids(text: object) -> object:
    return [bid for slot in _split(text) for bid in slot.split() or [""]] if isinstance(text, str) else text


def _number(text: object) -> object:
    if isinstance(text, bool):
        raise ValueError("this is not a number")
    return text.rstrip(CLOSING).removesuffix("张") if isinstance(text, str) else text


def _bid(text: object) -> object:
    if not isinstance(text, str):
        return _number(text)
    if is_pass_word(text):
        return 0
    return text.rstrip(CLOSING).removeprefix("叫").removesuffix("分").translate(_CHINESE_BIDS)


def _yes_or_no(text: object) -> object:
    if not isinstance(text, str):
        return text
    word = text.rstrip(CLOSING).lower().removesuffix("地主")
    return 0 if is_pass_word(word) or word in _NO else 1 if word in _YES else word


def _word(text: object) -> object:
    return text.rstrip(CLOSING) if isinstance(text, str) else text


Number = Annotated[int, BeforeValidator(_number), Field(ge=0, le=108)]
Word = Annotated[str, BeforeValidator(_word)]
Words = Annotated[list[str], BeforeValidator(_words), Field(max_length=4)]
Bids = Annotated[list[Annotated[int, BeforeValidator(_bid)]], BeforeValidator(_bids)]
Answers = Annotated[list[Annotated[int, BeforeValidator(_yes_or_no)]], BeforeValidator(_bids)]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    hand: str
    plays: Annotated[list[str], BeforeValidator(_slots), Field(max_length=500)] = []
    level: Word | None = None
    role: Word | None = None
    bids: Bids | None = None
    calls: Answers | None = None
    doubles: Answers | None = None
    extra: str | None = None
    rules: Word | None = None
    seat: Annotated[Number, Field(le=3)] | None = None
    levels: Words | None = None
    previous: Words | None = None
    tribute: Annotated[list[str], BeforeValidator(_slots), Field(max_length=4)] | None = None
    resisted: Words | None = None
    left: Annotated[list[Number], BeforeValidator(_words)] | None = None
    gone: str | None = None
    unseen: str | None = None
    beat: str | None = None
    others: Annotated[list[str], BeforeValidator(_slots)] | None = None


def _read_lines(text: str) -> dict[str, str]:
    """A value may go on over the lines after its key."""
    fields: dict[str, str] = {}
    key = None
    for number, line in enumerate(unicodedata.normalize("NFKC", text).splitlines(), 1):
        line = re.sub(r"^打\s*(?=(10|\S)。?$)", "level:", line.partition("#")[0].strip())
        name, *value = map(str.strip, re.split("[:=]", line, maxsplit=1))
        name = _CHINESE_KEYS.get(name, name.lower())
        if value and name in Asked.model_fields:
            key = name
            if key in fields:
                raise InputError(f"line {number} gives {key} a second time")
            fields[key] = value[0]
        elif key and (key in ("plays", "tribute") or not value):
            fields[key] = f"{fields[key]}\n{line}".strip()
        elif line:
            raise InputError(
                f"line {number} ({line!r:.40}) does not start with one of {': '.join(Asked.model_fields)}:"
            )
    return {key: value for key, value in fields.items() if value or key in ("bids", "calls", "doubles")}


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("it gives a key twice")
    return found


def _read_json(text: str) -> dict[str, Any]:
    try:
        return json.loads(text, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the position is not valid JSON: {error}") from None


def read_position(position: str | Mapping[str, Any]) -> Asked:
    if isinstance(position, str) and len(position) > LONGEST_POSITION:
        raise InputError(f"a position has at most {LONGEST_POSITION:,} characters")
    if isinstance(position, str):
        position = _read_json(position) if position.lstrip().startswith("{") else _read_lines(position)
    try:
        return Asked.model_validate(position)
    except ValidationError as error:
        raise InputError(f"bad position: {describe_invalid(error)}") from None
