"""The page's server: the static files, plain errors, and keeping other sites out."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from cardkit.errors import IllegalMoveError, InputError
from cluster.serving.listening import is_from_another_site, open_listener, refusal, run

LARGEST_REQUEST = 4096  # bytes
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class RefusalError(Exception):
    """Its `reason` is a key of the page's words."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


def _screen(request: Request, own_name: str) -> Response | None:
    headers = request.headers
    is_embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if is_from_another_site(headers, own_name) or (is_embedded and request.scope["path"].startswith("/api/")):
        return refusal(403, "this table does not serve other sites")
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_REQUEST:
        return refusal(413, f"a request states its length, which is at most {LARGEST_REQUEST:,} bytes")
    return None


def make_app(apis: Sequence[APIRouter], own_name: str = "localhost") -> FastAPI:
    app = FastAPI(openapi_url=None)
    for api in apis:
        app.include_router(api, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _screen(request, own_name) or await answer(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(RefusalError)
    async def refuse(_: Request, error: RefusalError) -> Response:
        return refusal(error.status, str(error), reason=error.reason)

    @app.exception_handler(InputError)
    async def explain(_: Request, error: InputError) -> Response:
        if isinstance(error, IllegalMoveError):
            return refusal(422, str(error), reason=error.reason, plays=[play._asdict() for play in error.plays])
        return refusal(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def name_fields(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, "; ".join(f"{fault['loc'][-1]!r}: {fault['msg']}" for fault in error.errors()[:5]))

    return app


def serve(apis: Sequence[APIRouter], host: str, port: int) -> None:
    run(make_app(apis, host), open_listener(host, port), "The table", most_connections=256)
