"""The file format of saved models: one `.npz` of plain arrays and a JSON header. Nothing is pickled."""

import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bgsub.errors import Error
from bgsub.media.files import PathLike, naming_errors, written

MAX_ARCHIVE_BYTES = 32 * 2**30

# We store arrays uncompressed, so a file that unpacks to much more than its own size is not ours.
_MAX_GROWTH_BYTES = 64 * 2**20
_HEADER = "header"
_DAMAGE = (
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def write_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write exactly `path`, whole or not at all. `kind` says what it is, such as "background model"."""
    text = json.dumps({"kind": kind, "version": version, "arrays": list(arrays), "values": header})
    with written(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.frombuffer(text.encode(), np.uint8)}, **arrays)


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and the arrays. Raise Error unless the file is intact, of this kind and version."""
    name = os.fspath(path)
    with naming_errors(path, "read"), Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(name, archive, os.fstat(file.fileno()).st_size)
                envelope = json.loads(_read_array(archive, _HEADER).tobytes())
                _check_format(name, envelope, kind, version)
                arrays = {key: _read_array(archive, key) for key in envelope["arrays"]}
                return dict(envelope["values"]), arrays
        except _DAMAGE as error:
            raise Error(f"{name}: is damaged, or is not a saved {kind}") from error


def _check_size(name: str, archive: zipfile.ZipFile, stored: int) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_ARCHIVE_BYTES, stored + _MAX_GROWTH_BYTES):
        raise Error(f"{name}: is too large or damaged: its {stored:,} bytes would unpack to {unpacked:,}")


def _check_format(name: str, envelope: dict[str, Any], kind: str, version: int) -> None:
    if envelope["kind"] != kind:
        raise Error(f"{name}: holds a saved {envelope['kind']!r:.60}, not a {kind!r}")
    if envelope["version"] != version:
        age = "a later" if envelope["version"] > version else "an earlier"
        raise Error(
            f"{name}: is of {age} format, version {envelope['version']}; this bgsub reads version {version}"
        )
    if len(set(envelope["arrays"])) != len(envelope["arrays"]):
        raise ValueError("an array is listed twice")


def _read_array(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    member = archive.getinfo(f"{key}.npy")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(member) as file:
        # NumPy takes memory for the shape that a file claims, so hold that against its size first.
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError("the shape does not match the size")
    with archive.open(member) as file:
        return np.lib.format.read_array(file, allow_pickle=False)
