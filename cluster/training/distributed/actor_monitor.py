"""The driver's handle of one actor: its calls in flight, and whether it has started, died or hung."""

from collections import deque
from collections.abc import Callable
from typing import Any

import ray
from ray import exceptions

from cluster.errors import DivergedError

# What a call raises when a dependency has died: the buffer, or the node that holds the weights.
DEPENDENCY_ERRORS = (exceptions.RayActorError, exceptions.ObjectLostError, exceptions.OutOfMemoryError)
CONTROL_GROUP = "control"  # a second thread in each actor, for calls that must not queue behind its work
# Timeouts are counted in checks and not on the clock, so that a suspended laptop is not taken for a hang.
CHECK_SECONDS = 2
MAX_MISSED_HEARTBEATS, MAX_MISSED_HEARTBEATS_AT_START = 10, 60
MAX_STUCK_CHECKS = 150  # with one call at the same instruction


class ActorFailedError(Exception):
    """An actor has died or hangs. The message gives the cause."""


class MonitoredActor:
    """Creates an actor of `actor_class` with Ray's `options`. `role` names it in messages."""

    def __init__(self, role: str, actor_class: type, **options: Any) -> None:
        self.role = role
        # With task events, Ray's head would keep one for each call, and grow for about an hour.
        options |= {"concurrency_groups": {CONTROL_GROUP: 1}, "enable_task_events": False}
        remote_class: Any = ray.remote(**options)(actor_class)
        self.handle = remote_class.remote()
        self.has_started = False
        self.calls: deque[tuple[ray.ObjectRef, Callable[[Any], None]]] = deque()
        self._missed_heartbeats = self._stuck_checks = 0
        self._heartbeat = self.call_control_method("get_heartbeat")
        self._last_position: tuple[int, ray.ObjectRef] | None = None  # None until its process exists
        self._send_ping()

    def start_actor(self, *arguments: Any) -> None:
        """Call the actor's `start`, after which `has_started` is true."""
        self.add_call(self.handle.start.remote(*arguments), self._mark_started)

    def add_call(self, reference: ray.ObjectRef, callback: Callable[[Any], None]) -> None:
        """Track a call, whose result `collect_result` will pass to `callback`."""
        self.calls.append((reference, callback))

    def call_control_method(self, method: str) -> ray.ObjectRef:
        return getattr(self.handle, method).options(concurrency_group=CONTROL_GROUP).remote()

    def collect_result(self) -> None:
        """Run the callback of the oldest call, which must be ready. Raises ActorFailedError or DivergedError."""
        reference, callback = self.calls.popleft()
        try:
            result = ray.get(reference)
        except exceptions.RayTaskError as error:
            if isinstance(error.cause, DivergedError):
                raise error.cause from None
            if isinstance(error.cause, DEPENDENCY_ERRORS) and self.has_started:
                return
            raise ActorFailedError(f"{type(error.cause).__name__}: {error.cause}") from None
        except (*DEPENDENCY_ERRORS, exceptions.ActorUnschedulableError, exceptions.ActorPlacementGroupRemoved):
            raise ActorFailedError("its process or its node died; memory may have run out") from None
        callback(result)

    def check_heartbeat(self) -> None:
        """Raise ActorFailedError if the actor hangs. Call it every CHECK_SECONDS."""
        if not self.calls:
            self._send_ping()
        if ray.wait([self._heartbeat], timeout=0)[0]:
            self._read_heartbeat()
        elif self._last_position:
            self._missed_heartbeats += 1
        if self._missed_heartbeats > (MAX_MISSED_HEARTBEATS if self.has_started else MAX_MISSED_HEARTBEATS_AT_START):
            raise ActorFailedError(f"it has not answered for {CHECK_SECONDS * self._missed_heartbeats} s")
        if self._stuck_checks > MAX_STUCK_CHECKS:
            raise ActorFailedError(f"it has been stuck at one instruction for {CHECK_SECONDS * self._stuck_checks} s")

    @property
    def is_unresponsive(self) -> bool:
        return self._missed_heartbeats > 1 or self._stuck_checks > MAX_MISSED_HEARTBEATS

    def kill(self) -> None:
        self.calls.clear()
        ray.kill(self.handle)

    def _send_ping(self) -> None:
        self.add_call(self.handle.get_pid.remote(), lambda pid: None)

    def _mark_started(self, _: None) -> None:
        self.has_started = True

    def _read_heartbeat(self) -> None:
        heartbeat, self._heartbeat = self._heartbeat, self.call_control_method("get_heartbeat")
        try:
            position = ray.get(heartbeat), self.calls[0][0]
        except exceptions.RayError:  # its oldest call fails too, and gives the cause
            return
        self._stuck_checks = self._stuck_checks + 1 if position == self._last_position else 0
        self._last_position, self._missed_heartbeats = position, 0
