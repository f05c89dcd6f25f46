"""Keeps the page private: every request needs the token, our own Host, and no other Origin."""

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Any port, since an SSH tunnel may end at another.
_HOST = re.compile(r"(?:\[(?P<ipv6>[\da-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token travels in the query, because a cookie would also go to every other server on the host.

    `ticket` stands for the token once. It is for a browser's command line, which other users can read.
    """

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._host = app, token, host.lower()
        self.ticket = secrets.token_urlsafe()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._responder(HTTPConnection(scope))(scope, receive, send_privately)

    def _responder(self, request: HTTPConnection) -> ASGIApp:
        host, plain = request.headers.get("host", "").lower(), request.scope["type"] == "http"
        if not self._is_ours(host):
            reason = "This page is not served under that host name."
        elif request.headers.get("origin", f"http://{host}") != f"http://{host}":
            reason = "Other sites may not use this page."
        elif _carries(request, self._token):
            return self._app
        elif plain and _carries(request, self.ticket):
            self.ticket = secrets.token_urlsafe()
            return RedirectResponse(f"/?token={self._token}", 303)
        else:
            reason = "Open the whole address that bgsub printed, with its token. It changes at each start."
        return PlainTextResponse(reason, 403) if plain else WebSocketClose()

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own an address of ours."""
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts["ipv6"] or parts["name"]
        if name in ("localhost", self._host):
            return True
        address, bound = _address(name), _address(self._host)
        return address is not None and (address.is_loopback or (bound is not None and bound.is_unspecified))


def _carries(request: HTTPConnection, secret: str) -> bool:
    return secrets.compare_digest(request.query_params.get("token", "").encode(), secret.encode())


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
