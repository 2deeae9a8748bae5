"""What a deal is played for. Each peasant settles with the landlord alone."""

from cardkit.game import NOBODY
from cardkit.jit import Record, helper, wide
from doudizhu_env.table import after


@helper
def spring_is_open(table: Record, for_landlord: bool) -> bool:
    """Whether that side would score a spring by going out now."""
    landlord = table.landlord
    if not table.start.rules.spring or landlord == NOBODY:
        return False
    if for_landlord:
        return table.turns[after(landlord, 1)] + table.turns[after(landlord, 2)] == 0
    return table.turns[landlord] <= 1


@helper
def settlement(table: Record, peasant: int, more_doublings: int) -> int:
    doublings = table.robs + table.doubles[peasant] + table.doubles[table.landlord] + table.bombs + more_doublings
    amount, cap = wide(table.bid) << wide(doublings), wide(table.start.rules.cap)
    return min(amount, cap) if cap else amount


@helper
def at_stake(table: Record, seat: int, more_doublings: int) -> int:
    if seat != table.landlord:
        return settlement(table, seat, more_doublings)
    return settlement(table, after(seat, 1), more_doublings) + settlement(table, after(seat, 2), more_doublings)


@helper
def winnings(table: Record, seat: int, landlord_wins: bool, more_bombs: int) -> float:
    """A seat's score, if the winners go out before the losers play again."""
    amount = at_stake(table, seat, more_bombs + (1 if spring_is_open(table, landlord_wins) else 0))
    return float(amount if (seat == table.landlord) == landlord_wins else -amount)


@helper
def restake(table: Record) -> None:
    """The landlord plays for the stake, and a peasant on turn for half of it, whoever has doubled."""
    table.stake = at_stake(table, table.turn, 0) * (1 if table.turn == table.landlord else 2)
