"""Print docs/features.md, from the layouts that the games declare."""

from cardkit.layouts import AMOUNT, OPTION, WORD, Field, flattened
from cluster.games import GAMES, load_game

INTRODUCTION = """# Features

`python scripts/document_features.py` prints this page from each game's `layouts.py`.

A row of features is some 64-bit words, and [`unpack`](python.md#tables) turns it into the inputs numbered here.
A *state* describes a choice from its seat's view, and a *move* one candidate. Only a critic sees the *hidden* row, and
only a history encoder an *event*. Seats are counted from the one on turn. Inputs that are not listed are 0.

| Mark | The field is |
|---|---|
| `≥` | An amount: so many of its inputs are 1, from the first |
| `=` | An option: the input of that number is 1, or none |
| none | A flag, or four inputs for each of 15 ranks from the weakest: usually for at least 1, 2, 3 and 4 cards |
"""


def _describe(name: str, field: Field, first: int) -> str:
    inputs = f"{first}" if field.width == 1 else f"{first}–{first + field.width - 1}"
    return f"`{name}` {inputs}" + {AMOUNT: " ≥", OPTION: " ="}.get(field.encoding, "")


def page() -> str:
    lines = [INTRODUCTION]
    for game in map(load_game, GAMES):
        lines += [
            f"## {game.name.title()}, version {game.features.version}\n",
            "| Row | Word | Fields |\n|---|---|---|",
        ]
        for kind, words in game.features.layouts.items():
            for number, (title, word) in enumerate(words.items()):
                fields = [_describe(name, field, WORD * number + field.shift) for name, field in flattened(word)]
                lines.append(f"| {kind} | {title} | {', '.join(reversed(fields))} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
