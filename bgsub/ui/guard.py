"""Keeps the page private: every request needs the token, our own Host, and no other Origin."""

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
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
    """The token travels in the query, because a cookie would also go to every other server on the host."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._host = app, token.encode(), host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if reason := self._objection(HTTPConnection(scope)):
            app = WebSocketClose() if scope["type"] == "websocket" else PlainTextResponse(reason, 403)
        await app(scope, receive, send_privately)

    def _objection(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This page is not served under that host name."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Other sites may not use this page."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole address that bgsub printed, with its token. It changes at each start."
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own an address of ours."""
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts["ipv6"] or parts["name"]
        if name in ("localhost", self._host):
            return True
        address, bound = _address(name), _address(self._host)
        return address is not None and (address.is_loopback or (bound is not None and bound.is_unspecified))


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
