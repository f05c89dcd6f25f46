"""Where the command can ask to hear of the library's doings, without loading numba for it."""

from collections.abc import Callable

# Each is called once, with the module of the first kernel that is not in the cache.
on_first_compile: list[Callable[[str], None]] = []
