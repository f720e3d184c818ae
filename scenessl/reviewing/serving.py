"""Listening on this machine alone, for the one person who has the token."""

import logging
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenessl.core.errors import InputError, first_line

_ADDRESS = "127.0.0.1"
_LOOPBACK_NAMES = (_ADDRESS, "localhost")
_TOKEN_BYTES = 24
# A browser keeps a video's connection open for as long as it is paused.
_PATIENCE_SECONDS = 2
_SAFETY_HEADERS = [
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"content-security-policy", b"connect-src 'self'; img-src 'self' data:; frame-ancestors 'none'"),
]


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())


class Guard:
    """Serves an application under /TOKEN/, and refuses every other request.

    The token is in the path because a cookie would be sent to every other server on this machine too.
    """

    def __init__(self, application: ASGIApp) -> None:
        self._application = application
        self.token = secrets.token_urlsafe(_TOKEN_BYTES)
        self.ticket: str | None = secrets.token_urlsafe(_TOKEN_BYTES)
        """Leads to the token once. It is what a browser is started with, since other users can read command lines."""

    def _early_answer(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any port is allowed, since an SSH tunnel may end at another.
        if host.partition(":")[0] not in _LOOPBACK_NAMES:
            return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This server does not answer other sites.", 403)
        secret = scope["path"].removeprefix("/").partition("/")[0]
        if self.ticket and _is_same(secret, self.ticket):
            self.ticket = None
            return RedirectResponse(f"/{self.token}/")
        if not _is_same(secret, self.token):
            return PlainTextResponse("Open the whole address that scenessl review printed, with its token.", 403)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        answer = self._early_answer(scope) or self._application
        await answer({**scope, "root_path": f"/{self.token}"}, receive, send_safely)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise InputError(f"port {port}: cannot be listened on: {first_line(error)}") from error


def server_for(guard: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        guard,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=_PATIENCE_SECONDS,
    )
    server = uvicorn.Server(config)
    # Requests that are cut short by stopping are no faults.
    logging.getLogger("uvicorn.error").filters = [lambda record: not server.should_exit]
    return server


def serve(application: ASGIApp, port: int, browser: bool) -> None:
    """Until Ctrl-C, which is the ordinary way to end it."""
    guard = Guard(application)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        origin = f"http://{_ADDRESS}:{listener.getsockname()[1]}"
        print(f"Review at {origin}/{guard.token}/ (Ctrl-C stops it)", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[f"{origin}/{guard.ticket}"], daemon=True).start()
        server_for(guard).run([listener])
