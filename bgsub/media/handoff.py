"""A bounded queue between two threads, which either side can end without leaving the other waiting."""

import collections
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

_QUEUE_BYTES = 24 * 2**20


def queue_depth(width: int, height: int) -> int:
    """Enough frames to even out the stages' pace, but few where they are large."""
    return min(max(_QUEUE_BYTES // (3 * width * height), 2), 16)


class Handoff(Generic[Item]):
    """Once it has ended, nothing can be put in, and what is left can still be taken."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.ended = False
        self.failure: BaseException | None = None
        self._items: collections.deque[Item] = collections.deque()
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """Wait for room. Return False if the queue has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self.ended or len(self._items) < self.depth)
            if not self.ended:
                self._items.append(item)
                self._changed.notify_all()
            return not self.ended

    def replace(self, item: Item, absorb: Callable[[Item, Item], None]) -> bool:
        """Put without waiting. An item that was not taken is dropped, after `absorb(item, dropped)`."""
        with self._changed:
            while self._items:
                absorb(item, self._items.pop())
            return self.put(item)

    def take(self, timeout: float | None = None) -> Item | None:
        """The oldest item, or None after the timeout or the end."""
        with self._changed:
            self._changed.wait_for(lambda: self.ended or self._items, timeout)
            self._changed.notify_all()
            return self._items.popleft() if self._items else None

    def end(self, failure: BaseException | None = None, drop: bool = False) -> None:
        """End it, with the failure that the other side should raise. `drop` also empties it."""
        with self._changed:
            self.ended, self.failure = True, self.failure or failure
            if drop:
                self._items.clear()
            self._changed.notify_all()
