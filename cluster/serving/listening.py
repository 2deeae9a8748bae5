"""What every server here shares: its socket, plain errors, and keeping other sites' pages out."""

import logging
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers

from cardkit.errors import InputError

log = logging.getLogger(__name__)


def refusal(status: int, detail: str, **more: object) -> JSONResponse:
    return JSONResponse({"detail": detail, **more}, status)


def _is_ours(host: str, own_name: str) -> bool:
    """Another site can point a name of its own at this machine, but not an address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", own_name.lower()) or bool(ip_address(name))
    except ValueError:
        return False


def is_from_another_site(headers: Headers, own_name: str) -> bool:
    host = headers.get("host", "")
    return headers.get("origin", f"http://{host}") != f"http://{host}" or not _is_ours(host, own_name)


def open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from None
    # Without this, each answer waits 40 ms for its headers' receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, name: str, most_connections: int) -> None:
    host, port = listener.getsockname()[:2]
    log.info("%s is at http://%s:%d/ until Ctrl-C", name, f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(
        app, log_level="warning", limit_concurrency=most_connections, ws="none", timeout_graceful_shutdown=20
    )
    uvicorn.Server(config).run([listener])
