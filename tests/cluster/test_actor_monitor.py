"""Telling a hang from slow work, with Ray mocked."""

from itertools import count
from threading import Event, Thread
from unittest import mock

import pytest

from cluster.runtime.programs import wait_until
from cluster.training.distributed import actor_monitor
from cluster.training.distributed.actor_monitor import MAX_STUCK_CHECKS, ActorFailedError, MonitoredActor
from cluster.training.distributed.actors import Actor


def run_checks(monkeypatch, get_heartbeat, check_count):
    monkeypatch.setattr(
        actor_monitor, "ray", mock.MagicMock(wait=lambda ready, timeout: (ready, []), get=get_heartbeat)
    )
    actor = MonitoredActor("learner", Actor)
    for _ in range(check_count):
        actor.check_heartbeat()
    return actor


def test_long_call_with_changing_stack_is_healthy(monkeypatch):
    hashes = count()
    assert not run_checks(monkeypatch, lambda _: next(hashes), 10 * MAX_STUCK_CHECKS).is_unresponsive


def test_call_with_constant_stack_is_hang(monkeypatch):
    assert run_checks(monkeypatch, lambda _: 7, MAX_STUCK_CHECKS).is_unresponsive
    with pytest.raises(ActorFailedError, match="stuck at one instruction"):
        run_checks(monkeypatch, lambda _: 7, MAX_STUCK_CHECKS + 2)


def test_heartbeat_changes_only_with_progress():
    actor, first, second, has_progressed = Actor(), Event(), Event(), Event()

    def run_work():
        actor.get_pid()
        first.wait()
        has_progressed.set()
        second.wait()

    Thread(target=run_work, daemon=True).start()
    wait_until(lambda: first._cond._waiters, "the thread to block")
    heartbeats = {actor.get_heartbeat() for _ in range(5)}
    first.set()
    has_progressed.wait()
    assert len(heartbeats) == 1 and actor.get_heartbeat() not in heartbeats
    second.set()
