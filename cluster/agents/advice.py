"""Ranking the moves of positions, with reasons."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cardkit.errors import InputError
from cardkit.game import PLAYING, TIER, Game, Position, Rules
from cardkit.jit import Record
from cardkit.reasons import plan_after, threats_to
from cardkit.solver import MOST_POSITIONS, Solver
from cardkit.tables import Choices, Tables
from cluster.agents.base import Agent, Assessment, Assessor
from cluster.agents.neural import NeuralAgent
from cluster.agents.position_text import read_position
from cluster.games import load_game
from cluster.storage.checkpoint import Checkpoint

Verdict = dict[str, Any]  # a move, and what is thought of it


class Question(NamedTuple):
    """A position, and how much is asked about it."""

    written: Any
    top: int | None = None
    reasons: bool = True
    most_positions: int = MOST_POSITIONS  # for the solver


@lru_cache(64)
def _rules(game: str, text: str | None) -> Rules:
    return load_game(game).rules(text)


def _recreate(game: Game, written: Any, rules: str | None) -> tuple[Position, np.ndarray]:
    position = Position(**vars(read_position(written)))
    return position, game.notation.recreate(position, _rules(game.name, position.rules or rules))


def set_up(game: Game, position: str | Mapping[str, Any], rules: str | None = None) -> Choices:
    """The choice that a written position describes. Its own rules go before these."""
    return Tables.holding(game, _recreate(game, position, rules)[1]).advance(skip_forced=False)


def _plain(numbers: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [None if number != number else number for number in numbers.tolist()]


def verdicts(choices: Choices, assessment: Assessment, places: np.ndarray) -> list[Verdict]:
    spell = choices.tables.game.notation.spell
    chances, scores = _plain(assessment.chance_to_win[places]), _plain(assessment.expected_score[places])
    are_sure = (choices.bounds["least"][places] > 0).tolist()
    return [
        {**spell(move)._asdict(), "chance_to_win": chance, "expected_score": score, "sure": is_sure}
        for move, chance, score, is_sure in zip(choices.moves.take(places), chances, scores, are_sure, strict=True)
    ]


def _reasons(game: Game, table: Record, move: Record) -> Verdict:
    spell = game.notation.spell
    threats = {(spell(threat)[:2], bool(threat.power >= TIER)): None for threat in threats_to(game, table, move)}
    return {
        "plan": [spell(play)._asdict() for play in plan_after(game, table, move)],
        "beaten_by": [{"type": kind, "rank": rank, "is_bomb": is_bomb} for (kind, rank), is_bomb in threats],
    }


def _rank_each(agent: Agent, choices: Choices, questions: Sequence[Question]) -> list[list[Verdict]]:
    """An agent that only chooses gives one move, with no figures."""
    if isinstance(agent, Assessor):
        assessment, owners = agent.assess(choices), np.arange(len(choices)).repeat(choices.counts)
        orders = np.split(np.lexsort((-assessment.preference, owners)), choices.offsets[1:-1])
    else:
        assessment, orders = Assessment(*np.full((3, len(choices.moves)), np.nan)), list(agent.choose(choices)[:, None])
    orders = [order[: question.top] for order, question in zip(orders, questions, strict=True)]
    found, ranked = iter(verdicts(choices, assessment, np.concatenate(orders))), []
    for row, order, question in zip(choices.rows, orders, questions, strict=True):
        ranked.append([next(found) for _ in order])
        for place, verdict in zip(order, ranked[-1], strict=True) if question.reasons else ():
            verdict |= _reasons(choices.tables.game, choices.tables.state[row], choices.moves[place])
            verdict["workings"] = {name: _plain(values[[place]])[0] for name, values in assessment.workings.items()}
    return ranked


def rank_moves(agent: Agent, choices: Choices, most: int | None = None) -> list[Verdict]:
    """The candidates at one table, best first."""
    return _rank_each(agent, choices, [Question(None, most)])[0]


def _solve(choices: Choices, question: Question) -> list[Verdict]:
    """With every hand face up, each figure is exact. The best move comes with the rest of the deal."""
    game, table = choices.tables.game, choices.tables.state[0]
    assert table.phase == PLAYING
    solver = Solver(game, int(table.turn), question.most_positions)
    scores = np.array([solver.score_after(table, move) for move in choices.moves])
    order = np.lexsort((-choices.rated_by("planner"), -scores))[: question.top]
    ranked = verdicts(choices, Assessment((np.sign(scores) + 1) / 2, scores, scores), order)
    for place, verdict in zip(order, ranked, strict=True):
        verdict["sure"] = bool(scores[place] > 0)
        verdict |= _reasons(game, table, choices.moves[place]) | {"workings": {}} if question.reasons else {}
    line = solver.line_after(table, choices.moves[order[0]])
    ranked[0]["line"] = [{"seat": int(move.seat), **game.notation.spell(move)._asdict()} for move in line]
    return ranked


def _with_suits(ranked: list[Verdict], hand: Sequence[str]) -> list[Verdict]:
    """Each move as so many of these cards, whose second letters are their ranks."""
    for verdict in ranked if hand else ():
        free = list(hand)
        taken = (free.pop([card[1] for card in free].index(rank)) for rank in verdict["cards"])
        verdict["cards"] = " ".join(taken)
    return ranked


def answer_all(
    game: Game, agent: Agent, questions: Sequence[Question], rules: str | None = None, keep_suits: bool = True
) -> list[list[Verdict] | InputError]:
    """Each position's moves, best first, or what is wrong with it. One call of the agent serves them all."""
    answers: dict[int, list[Verdict] | InputError] = {}
    hidden, suits = {}, {}
    for number, question in enumerate(questions):
        try:
            position, tables = _recreate(game, question.written, rules)
            suits[number] = game.notation.suits_in(position.hand) if keep_suits else []
            if position.others is None:
                hidden[number] = tables[0]
            else:
                solved = _solve(Tables.holding(game, tables).advance(skip_forced=False), question)
                answers[number] = _with_suits(solved, suits[number])
        except InputError as error:
            answers[number] = error
    if hidden:
        choices = Tables.copying(game, list(hidden.values())).advance(skip_forced=False)
        for number, ranked in zip(hidden, _rank_each(agent, choices, [questions[n] for n in hidden]), strict=True):
            answers[number] = _with_suits(ranked, suits[number])
    return [answers[number] for number in range(len(questions))]


def answer(game: Game, agent: Agent, question: Question, rules: str | None = None) -> list[Verdict]:
    (found,) = answer_all(game, agent, [question], rules, keep_suits=False)
    if isinstance(found, InputError):
        raise found
    return found


def as_json(found: list[Verdict] | InputError) -> dict[str, Any]:
    return {"error": str(found)} if isinstance(found, InputError) else {"moves": found}


class Adviser:
    """A checkpoint as MLflow serves it. Each logged model holds code that calls this class."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._agent, self._rules = NeuralAgent.of(checkpoint), checkpoint.about.rules

    def rank(self, position: str | Mapping[str, Any]) -> list[Verdict]:
        return answer(self._agent.game, self._agent, Question(position), self._rules)
