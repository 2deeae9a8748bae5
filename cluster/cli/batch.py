"""`moves --batch`: a position on each line in, its plays on a line out."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from cardkit.errors import InputError
from cardkit.game import Game, Play, Rules
from cluster.config.user_files import read_lines
from cluster.errors import describe_invalid

LONGEST_LINE = 1 << 20


class _Spelled(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Declared(_Spelled):
    type: str = ""
    rank: str = ""
    cards: str


class _Question(_Spelled):
    hand: str
    beat: str | _Declared | None = None
    level: str | None = None


def as_json_line(plays: list[Play]) -> str:
    return json.dumps({"plays": [play._asdict() for play in plays]})


def answer_batch(game: Game, rules: Rules, path: Path) -> Iterator[str]:
    for number, line in read_lines(path, LONGEST_LINE):
        try:
            asked = _Question.model_validate_json(line)
            beat = Play(**dict(asked.beat)) if isinstance(asked.beat, _Declared) else asked.beat
            yield as_json_line(game.notation.list_plays(asked.hand, beat, asked.level, rules))
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {describe_invalid(error)}") from None
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
