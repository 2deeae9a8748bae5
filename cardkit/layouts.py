"""Feature words, declared as named fields. A word is 64 inputs of the network.

    SEAT = layout(cards=amount(15), has_led=flag())
    word = put(SEAT.cards, 7) | put(SEAT.has_led, True)

The first field has the highest bits. No value can spill into another field.
"""

from collections import namedtuple
from collections.abc import Iterator
from typing import Any, NamedTuple

from cardkit.bits import RANKS
from cardkit.jit import helper, wide

WORD = 64
AMOUNT, OPTION, BITS = range(3)


class Field(NamedTuple):
    encoding: int
    width: int
    shift: int = 0


def amount(most: int) -> Field:
    """A thermometer: as many bits are set as the value, up to all."""
    return Field(AMOUNT, most)


def option(options: int) -> Field:
    """One bit is set, or none for a value that is out of range."""
    return Field(OPTION, options)


def flag() -> Field:
    return Field(BITS, 1)


def by_rank() -> Field:
    """Four bits for each rank: see `bits.planes`."""
    return Field(BITS, 4 * RANKS)


def layout(**given: Any) -> Any:
    """Each is a field, or a smaller layout, whose word it then holds."""
    parts = {name: inner for name, inner in given.items() if not isinstance(inner, Field)}
    fields = given | {name: Field(BITS, sum(field.width for field in inner)) for name, inner in parts.items()}
    shift = sum(field.width for field in fields.values())
    if shift > WORD:
        raise OverflowError(f"the fields {', '.join(fields)} need {shift} bits, and a word has {WORD}")
    placed = []
    for field in fields.values():
        shift -= field.width
        placed.append(field._replace(shift=shift))
    word = namedtuple("Layout", fields)(*placed)
    type(word).parts = parts  # type: ignore[attr-defined]
    return word


def flattened(word: Any, shift: int = 0) -> Iterator[tuple[str, Field]]:
    """The fields of a layout and of its parts, with their places in the whole word."""
    for name, field in word._asdict().items():
        if name in word.parts:
            yield from ((f"{name}.{inner}", own) for inner, own in flattened(word.parts[name], shift + field.shift))
        else:
            yield name, field._replace(shift=shift + field.shift)


@helper
def put(field: Field, value: int) -> int:
    value = wide(value)
    if field.encoding == AMOUNT:
        bits = (1 << max(0, min(value, field.width))) - 1
    elif field.encoding == OPTION:
        bits = 1 << value if 0 <= value < field.width else 0
    else:
        bits = value & ((1 << field.width) - 1)
    return bits << field.shift
