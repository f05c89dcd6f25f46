"""Sends one tab the newest frame whenever it is ready for one, so that a slow tab slows nothing else."""

import asyncio
import collections
import contextlib
import statistics
import time
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from bgsub.ui.packets import packet
from bgsub.ui.session import LiveSession
from bgsub.ui.status import status_of
from bgsub.ui.views import Moment, checked_view

# Enough to keep the rate up across a tunnel's round trip, and too few to build a backlog.
_FRAMES_UNDER_WAY = 3
_STATUS_SECONDS = 0.25


class Feed:
    """The tab sends `{"views": {view: width}}` to say what it wants, and `{}` for each frame it has drawn."""

    def __init__(self, socket: WebSocket, session: LiveSession) -> None:
        self._socket, self._session = socket, session
        self._views: dict[str, int] = {}
        self._sent: Moment | None = None
        self._under_way: collections.deque[float] = collections.deque()  # when each was decoded
        self._delays: collections.deque[float] = collections.deque(maxlen=15)
        self._news = asyncio.Event()

    async def run(self) -> None:
        """Until the tab is closed, or sends nonsense."""
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(self._news.set)

        await self._socket.accept()
        self._session.listeners.add(wake)
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in self._listen, self._send_frames, self._send_status:
                    tasks.create_task(work())
        except* WebSocketDisconnect:
            pass
        finally:
            self._session.listeners.discard(wake)

    async def _listen(self) -> None:
        while True:
            try:
                self._take(await self._socket.receive_json())
            except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
                raise WebSocketDisconnect from None
            self._news.set()

    def _take(self, message: dict[str, Any]) -> None:
        if "views" in message:
            self._views = {checked_view(view): int(width) for view, width in message["views"].items()}
            self._sent = None
        else:
            self._delays.append(time.monotonic() - self._under_way.popleft())

    async def _send_frames(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            moment, ready = self._session.latest, self._views and len(self._under_way) < _FRAMES_UNDER_WAY
            if ready and moment and moment is not self._sent:
                self._sent = moment
                frame = await run_in_threadpool(_frame_packet, moment, self._views)
                self._under_way.append(moment.result.decoded.decoded_at)
                await self._socket.send_bytes(frame)

    async def _send_status(self) -> None:
        while True:
            delays = self._delays
            delay = {"usual": statistics.median(delays), "longest": max(delays)} if delays else None
            await self._socket.send_json({**status_of(self._session), "delay": delay})
            await asyncio.sleep(_STATUS_SECONDS)


def _frame_packet(moment: Moment, views: dict[str, int]) -> bytes:
    return packet({}, {view: moment.packed(view, width) for view, width in views.items()})
