"""Starts Chromium, and a bgsub for it to visit: for the page's benchmark, tests and screenshots."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from playwright.sync_api import Browser, sync_playwright

# Without most of these, Chromium keeps calling home.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextlib.contextmanager
def launched() -> Iterator[Browser]:
    path = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


@contextlib.contextmanager
def served(
    *arguments: object, python: Sequence[str] = ("-m", "bgsub"), **options: Any
) -> Iterator[tuple[str, subprocess.Popen]]:
    """The URL and the process of `bgsub ARGUMENTS`. `options` go to Popen."""
    command = [sys.executable, *python, *map(str, arguments), "--no-browser", "--port", "0"]
    options = {"stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            if not (url := server.stdout.readline().strip()):
                raise RuntimeError(f"bgsub {arguments} did not start")
            yield url, server
        finally:
            server.terminate()
