"""One thread answers all positions. Whatever has arrived while it was busy shares its next call of a network."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from cluster.agents.advice import Question, answer_all, as_json
from cluster.agents.base import Agent
from cluster.games import load_game

MOST_WAITING = 8192  # positions
MOST_AT_ONCE = 1024
SLOW = 128  # a position that is searched or explained counts as so many

Answers = list[dict[str, Any]]


class BusyError(Exception):
    pass


class Job(NamedTuple):
    game: str
    agent: Agent
    questions: Sequence[Question]
    weight: int
    answers: "asyncio.Future[Answers]"


def _answer(jobs: Sequence[Job]) -> Answers:
    questions = [question for job in jobs for question in job.questions]
    return [as_json(found) for found in answer_all(load_game(jobs[0].game), jobs[0].agent, questions)]


class Batcher:
    def __init__(self) -> None:
        self.waiting = self.calls = 0
        self._jobs: deque[Job] = deque()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="moves")
        self._work: asyncio.Task[None] | None = None

    async def answer(self, game: str, agent: Agent, questions: Sequence[Question], is_slow: bool) -> Answers:
        """Slow positions queue one at a time, so that they hold up the others no longer than one takes."""
        weight = len(questions) * (SLOW if is_slow else 1)
        if self.waiting + weight > MOST_WAITING:
            raise BusyError
        self.waiting += weight
        try:
            if not is_slow:
                return await self._queue(game, agent, questions, weight)
            return [(await self._queue(game, agent, [question], MOST_AT_ONCE))[0] for question in questions]
        finally:
            self.waiting -= weight

    def _queue(self, game: str, agent: Agent, questions: Sequence[Question], weight: int) -> "asyncio.Future[Answers]":
        self._jobs.append(job := Job(game, agent, questions, weight, asyncio.get_running_loop().create_future()))
        if not self._work or self._work.done():
            self._work = asyncio.create_task(self._drain())
        return job.answers

    async def _drain(self) -> None:
        while self._jobs:
            by_agent, weight = defaultdict(list), 0
            while self._jobs and (not weight or weight + self._jobs[0].weight <= MOST_AT_ONCE):
                job = self._jobs.popleft()
                by_agent[job.game, id(job.agent)].append(job)
                weight += job.weight
            for jobs in by_agent.values():
                await self._serve(jobs)

    async def _serve(self, jobs: Sequence[Job]) -> None:
        self.calls += 1
        try:
            answers = iter(await asyncio.get_running_loop().run_in_executor(self._thread, _answer, jobs))
        except Exception as error:  # each request reports it, and the queue goes on
            for job in (job for job in jobs if not job.answers.done()):
                job.answers.set_exception(error)
            return
        for job in jobs:
            own = [next(answers) for _ in job.questions]
            if not job.answers.done():
                job.answers.set_result(own)
