"""Serves the page on a thread of its own."""

import contextlib
import ipaddress
import logging
import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from typing import NamedTuple

import uvicorn

from bgsub.errors import Error
from bgsub.ui.app import make_app
from bgsub.ui.guard import Guard
from bgsub.ui.session import LiveSession
from bgsub.ui.settings import TOKEN_VARIABLE, USUAL_PORT, ServerSettings
from bgsub.ui.workbench import Workbench

logger = logging.getLogger("bgsub")

_MAX_MESSAGE_BYTES = 4096
_CLOSE_SECONDS = 2


class Addresses(NamedTuple):
    """The page's URL, and one that leads to it once."""

    lasting: str
    once: str


@contextlib.contextmanager
def serving(
    session: LiveSession, workbench: Workbench, settings: ServerSettings, tab: str
) -> Iterator[Addresses]:
    """Within the block the page answers, and opens at `tab`."""
    token = _token()
    guard = Guard(make_app(session, workbench, tab), token, settings.host)
    config = uvicorn.Config(
        guard,
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,  # below this it logs each URL, with the token
        proxy_headers=False,
        ws_max_size=_MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # the pictures are compressed already
        timeout_graceful_shutdown=_CLOSE_SECONDS,
    )
    server = uvicorn.Server(config)
    with _listener(settings) as listener:
        # asyncio leaves Nagle's delay on for a socket that it did not make. Connections inherit this.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://{_reachable_at(listener)}/?token="
        thread = threading.Thread(target=server.run, args=([listener],), name="bgsub-page", daemon=True)
        thread.start()
        try:
            yield Addresses(url + token, url + guard.ticket)
        finally:
            server.should_exit = True
            thread.join(2 * _CLOSE_SECONDS)


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise Error(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, - or _")
    return token


def _listener(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    if not settings.host:  # which would mean every address
        raise Error("the host is empty")
    if settings.port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((settings.host, USUAL_PORT), family=family)
    try:
        return socket.create_server((settings.host, settings.port or 0), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise Error(
            f"cannot listen on {settings.host}, port {settings.port or USUAL_PORT}: {cause}"
        ) from error


def _reachable_at(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if not address.is_loopback:
        logger.warning("the page is open to the network, without encryption; an SSH tunnel is safer")
    if address.is_unspecified:
        host = "::1" if address.version == 6 else "127.0.0.1"
    return f"[{host}]:{port}" if address.version == 6 else f"{host}:{port}"
