"""What a person at the table sees, as plain values."""

from typing import Any

from cardkit.game import NOBODY, OPENING
from cardkit.jit import Record
from guandan_env.cards import BIG_JOKER_FACE, only, plus, size, strength, wild_face
from guandan_env.deal import MOST_LEVELS, levels_won
from guandan_env.plays import RETURN, TRIBUTE
from guandan_env.spelling import FACES, NAMES, RANK_NAMES, spell, spell_cards
from guandan_env.table import PAYING, RETURNING


def hand_of(table: Record, seat: int) -> list[str]:
    level = int(table.level)

    def weight(name: str) -> tuple[int, bool]:
        return strength(FACES[name] // 4, level), FACES[name] == wild_face(level)

    return sorted(spell_cards(table.hands[seat]).split(), key=weight, reverse=True)


def _jokers_shown(table: Record) -> list[int]:
    """The seat of each big joker, in an anti-tribute."""
    known = (plus(shown, played) for shown, played in zip(table.shown, table.played, strict=True))
    return [seat for seat, cards in enumerate(known) for _ in range(size(only(cards, 1 << BIG_JOKER_FACE)))]


def public_facts(table: Record) -> dict[str, Any]:
    opening = table.history[: table.length][table.faced["stance"][: table.length] == OPENING]
    being_chosen = {PAYING: TRIBUTE, RETURNING: RETURN}.get(table.phase)  # unseen until both seats have chosen
    is_sweep = table.out > 2 and levels_won(table.order) == MOST_LEVELS  # 双下, where the losers get no places
    placed = 2 if is_sweep else table.out
    is_due = table.start.previous[0] != NOBODY and not table.start.rules.no_tribute
    return {
        "opening": {PAYING: "tribute", RETURNING: "return"}.get(table.phase),
        "level": RANK_NAMES[table.level],
        "wild": NAMES[wild_face(int(table.level))],
        "team_levels": [RANK_NAMES[level] for level in table.start.team_levels] if table.start.rules.match else None,
        "order": table.order[:placed].tolist(),
        "gifts": [
            {
                "type": spell(gift).type,
                "card": spell(gift).cards,
                "from": int(gift.seat),
                "to": int(table.exchanges_with[gift.seat]),
            }
            for gift in opening
            if gift.kind != being_chosen
        ],
        "resisted": _jokers_shown(table) if is_due and not being_chosen and not len(opening) else [],
    }
