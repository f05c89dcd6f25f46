"""Starts the Chromium that is on PATH, for the page's benchmark and tests."""

import contextlib
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

# Without these, Chromium keeps calling home.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextlib.contextmanager
def launched(path: str) -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser
