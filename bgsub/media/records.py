"""Writes records, one by one, as JSON, JSON Lines or CSV."""

import contextlib
import csv
import io
import json
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from bgsub.errors import Error
from bgsub.media.files import Draft, names_folder, naming_errors
from bgsub.media.names import STANDARD_STREAM

# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r", "\n")
_JSON_END = b"\n]\n"


def check_suffix(path: str, suffixes: Collection[str], content: str) -> None:
    """Raise ValueError unless the path has one of the suffixes, or is standard output."""
    if path != STANDARD_STREAM and (names_folder(path) or Path(path).suffix.lower() not in suffixes):
        raise ValueError(
            f"{path}: cannot hold {content}; use {', '.join(suffixes)}, or - for standard output"
        )


class RecordWriter:
    """The file is well-formed after each record. Standard output gets JSON Lines.

    A `live` file takes its name with its first record, so that another program can follow it.
    """

    def __init__(self, path: str, live: bool, columns: Sequence[str] = ()) -> None:
        self._name, self._live, self._count = path, live, 0
        self._suffix = Path(path).suffix.lower()
        self._end = _JSON_END if self._suffix == ".json" else b""
        self._draft = None if path == STANDARD_STREAM else Draft(path)
        self._file: BinaryIO = sys.stdout.buffer
        if self._draft:
            head = {".json": "[", ".csv": _csv_line(columns)}.get(self._suffix, "")
            with naming_errors(path):
                self._file = self._draft.path.open("wb")
                self._file.write(head.encode() + self._end)
            self._draft.claim()

    def write(self, record: Mapping[str, Any]) -> None:
        """Add one. For CSV, its values are in the order of the columns."""
        if self._suffix == ".csv":
            text = _csv_line(
                [_as_text(value) if isinstance(value, str) else value for value in record.values()]
            )
        elif self._suffix == ".json":
            text = f"{',' * bool(self._count)}\n  {json.dumps(record)}"
        else:
            text = json.dumps(record) + "\n"
        self._count += 1
        with naming_errors(self._name) if self._name != STANDARD_STREAM else contextlib.nullcontext():
            if self._end:
                self._file.seek(-len(self._end), io.SEEK_CUR)
            self._file.write(text.encode(errors="replace") + self._end)
            if self._live or self._name == STANDARD_STREAM:
                self._file.flush()
            if self._live and self._draft:
                self._publish(self._draft)

    def close(self) -> None:
        """Write what is buffered."""
        if self._name != STANDARD_STREAM:
            with naming_errors(self._name):
                self._file.close()

    def finish(self, complete: bool) -> str | None:
        """After `close`: rename it if it is complete, and return its name."""
        if self._draft and not complete:
            return str(self._draft.path)
        if self._draft:
            self._draft.finish()
        return None if self._name == STANDARD_STREAM else self._name

    def abandon(self) -> None:
        """After a failure: remove it, unless it has its name already."""
        with contextlib.suppress(Error):
            self.close()
        if self._draft:
            self._draft.discard()

    def _publish(self, draft: Draft) -> None:
        self._file.close()  # Windows renames no open file
        draft.finish()
        self._draft, self._file = None, Path(self._name).open("rb+")  # noqa: SIM115
        self._file.seek(0, io.SEEK_END)


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_MARKS) else cell


def _csv_line(cells: Sequence[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
