"""The logging setup of the command and of its child processes."""

import logging
import sys

from cluster.runtime.signals import forgive_lost_stderr


class _StandardErrorHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)  # looked up each time: live progress replaces it


def configure_logging() -> None:
    """Print the package's messages from INFO up on standard error, and tolerate a closed standard error."""
    log = logging.getLogger("cluster")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_StandardErrorHandler()], False
    forgive_lost_stderr()
