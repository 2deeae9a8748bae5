"""Seeing a Ray job through: following it, submitting it again if it is lost, and stopping it when we are stopped."""

import logging
from contextlib import suppress
from time import monotonic, sleep

from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from cardkit.errors import InputError
from cluster.errors import RunError
from cluster.runtime.programs import wait_until

POLL_SECONDS = 1
QUICK_FAILURES_ALLOWED, QUICK_SECONDS = 3, 600  # in a row; a job that lasted longer has got somewhere
HEADLESS_SECONDS = 600
STOP_SECONDS = 40
REFUSED = 2  # the exit status for a mistake, which another try would repeat
log = logging.getLogger(__name__)


def see_through(address: str, entrypoint: str) -> int:
    """Returns an exit status."""
    failures = 0
    while True:
        began = monotonic()
        ended = _Job(_reach(address), entrypoint).follow()
        if ended and ended.status != JobStatus.FAILED:
            return 0
        if ended and ended.driver_exit_code == REFUSED:
            return REFUSED
        failures = failures + 1 if monotonic() - began < QUICK_SECONDS else 0
        if failures > QUICK_FAILURES_ALLOWED:
            raise RunError(f"the job failed {failures} times in a row; its log above says why")
        log.warning("The job %s; submitting it again", "failed" if ended else "was lost with the head")


def _reach(address: str) -> JobSubmissionClient:
    for second in range(0, HEADLESS_SECONDS, 5):
        try:
            client = JobSubmissionClient(address)
            client.list_jobs()
            return client
        except OSError:
            log.info("Waiting for Ray at %s (%d s)", address, second)
            sleep(5)
        except (AuthenticationError, RuntimeError, ValueError) as error:
            raise InputError(f"cannot submit to {address}: {error}") from None
    raise RunError(f"no Ray cluster answers at {address}")


class _Job:
    def __init__(self, client: JobSubmissionClient, entrypoint: str) -> None:
        """It takes up the same job if that is running already."""
        running = (job for job in client.list_jobs() if job.entrypoint == entrypoint and not job.status.is_terminal())
        self._client, self._shown = client, 0
        self._id = next((job.submission_id for job in running), None) or client.submit_job(entrypoint=entrypoint)

    def follow(self) -> JobDetails | None:
        """None if the head no longer answers for it."""
        try:
            while not (job := self._look()).status.is_terminal():
                sleep(POLL_SECONDS)
            return job
        except (OSError, RuntimeError):
            return None
        except (KeyboardInterrupt, SystemExit):
            with suppress(OSError, RuntimeError):
                self._client.stop_job(self._id)
                wait_until(lambda: self._look().status.is_terminal(), "the job to stop", STOP_SECONDS, POLL_SECONDS)
            raise

    def _look(self) -> JobDetails:
        job, text = self._client.get_job_info(self._id), self._client.get_job_logs(self._id)
        print(text[self._shown :], end="", flush=True)
        self._shown = len(text)
        return job
