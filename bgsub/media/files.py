"""Where outputs go, and how they get there without harming what is on disk."""

import contextlib
import itertools
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from bgsub.errors import Error

PathLike = str | os.PathLike[str]

_FRAME_NAME = re.compile(r"\d{6,}\.png")


def fill_template(template: PathLike, source: PathLike) -> str:
    """Put the source's name for `{stem}` and its folder's for `{parent}`. Other braces stay as they are."""
    path = Path(os.path.abspath(source))  # noqa: PTH100 (a link is named as the user named it)
    names = {"stem": path.name if path.is_dir() else path.stem, "parent": path.parent.name}
    return re.sub(r"\{(stem|parent)\}", lambda match: names[match[1]], os.path.expanduser(template))  # noqa: PTH111


def absolute(path: str) -> str:
    """The path from the root, with a folder's slash kept."""
    return os.path.join(Path.cwd(), path)  # noqa: PTH118


def names_folder(path: PathLike) -> bool:
    """Whether `path` is written as a folder, with a slash at its end."""
    return os.fspath(path).endswith(("/", os.sep))


def frame_name(index: int) -> str:
    """The name of a frame in a folder of frames. The frame of index 0 is `000001.png`."""
    return f"{index + 1:06}.png"


def partial_path(path: PathLike) -> Path:
    """The name of an output that is not finished: `NAME.partial.EXT`, or `NAME.partial` for a folder."""
    final = _resolved(path)
    if names_folder(path):
        return final.parent / f"{final.name}.partial"
    return final.with_suffix(f".partial{final.suffix}")


def is_taken(path: PathLike) -> bool:
    """Whether an output is there already. An empty folder is free."""
    with naming_errors(path):
        return any(Path(path).iterdir()) if Path(path).is_dir() else Path(path).exists()


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike], overwrite: bool) -> None:
    """Raise Error for an output that is an input, is named twice, cannot be written, or exists."""
    outputs = list(outputs)
    protected = {_identity(path) for path in inputs}
    claimed: set[object] = set()
    for path in outputs:
        with naming_errors(path):
            for name in (_resolved(path), partial_path(path)):
                if _touches(name, protected):
                    raise Error(f"{os.fspath(path)}: writing it would overwrite an input")
                if _identity(name) in claimed:
                    raise Error(
                        f"{os.fspath(path)}: two outputs would get this name; "
                        "{stem} and {parent} in a path tell sources apart"
                    )
                claimed.add(_identity(name))
            _check_writable(path)
    for path in outputs:
        if not overwrite and is_taken(path):
            raise Error(f"{os.fspath(path)}: exists already; --overwrite replaces it")


@contextlib.contextmanager
def naming_errors(path: PathLike, action: str = "write") -> Iterator[None]:
    """Turn an OSError into an Error that names `path`."""
    try:
        yield
    except OSError as error:
        raise Error(f"{os.fspath(path)}: cannot {action}: {error.strerror or error}") from error


@contextlib.contextmanager
def written(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` if the block ends well."""
    with naming_errors(path):
        _check_writable(path)
        final = _resolved(path)
        final.parent.mkdir(parents=True, exist_ok=True)
        temporary = final.with_name(f".{secrets.token_hex(6)}.partial{final.suffix}")
        try:
            yield temporary
            _rename(temporary, final)
        finally:
            temporary.unlink(missing_ok=True)


class Draft:
    """An output that takes long to write: a file, or a folder of frames. It grows under its partial name.

    A partial output of an earlier run is replaced, unless `spare_earlier` says that it cannot be made again.
    """

    def __init__(self, final: PathLike, spare_earlier: bool = False) -> None:
        self.final = os.fspath(final)
        self.path = first = partial_path(final)
        self._claimed: object = None
        with naming_errors(final):
            _check_writable(final)
            for number in itertools.count(2):
                if not (spare_earlier and self.path.exists()):
                    break
                self.path = first.with_name(f"-{number}.partial".join(first.name.rsplit(".partial", 1)))
            self.discard()
            (self.path if names_folder(final) else self.path.parent).mkdir(parents=True, exist_ok=True)

    def claim(self) -> None:
        """Note which file is ours, once it exists: another run with the same output would replace it."""
        self._claimed = _identity(self.path)

    def finish(self) -> None:
        """Give the output its final name. In a folder that exists, only the numbered frames are replaced."""
        if self._was_replaced():
            raise Error(f"{self.final}: another program replaced or removed {self.path.name} meanwhile")
        final = _resolved(self.final)
        with naming_errors(self.final):
            if not self.path.is_dir():
                _rename(self.path, final)
            elif not final.exists():
                self.path.rename(final)
            else:
                _remove_frames(final)
                for frame in _frames(self.path):
                    shutil.move(frame, final / frame.name)
                self.discard()

    def discard(self) -> None:
        """Remove what was written."""
        if self._was_replaced():
            return
        if self.path.is_dir():
            _remove_frames(self.path)
            with contextlib.suppress(OSError):  # it holds files that are not ours
                self.path.rmdir()
        else:
            self.path.unlink(missing_ok=True)

    def _was_replaced(self) -> bool:
        return self._claimed not in (None, _identity(self.path))


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: PathLike) -> object:
    """Equal for all the spellings of one file, and for the links to it."""
    try:
        status = Path(path).stat()
    except OSError:
        name = str(_resolved(path))
        return name.casefold() if sys.platform in ("darwin", "win32") else name
    return status.st_dev, status.st_ino


def _touches(path: Path, protected: set[object]) -> bool:
    """Whether replacing `path` would replace an input, or a file of an input folder."""
    if path.is_dir():
        return any(_identity(name) in protected for name in [path, *_frames(path)])
    return _identity(path) in protected or (path.exists() and _identity(path.parent) in protected)


def _check_writable(path: PathLike) -> None:
    name, final = os.fspath(path), _resolved(path)
    if final.exists() and not (final.is_dir() if names_folder(path) else final.is_file()):
        raise Error(f"{name}: is not a {'folder' if names_folder(path) else 'regular file'}")
    folder = next((parent for parent in final.parents if parent.exists()), final)
    if not folder.is_dir():
        raise Error(f"{name}: cannot write: {folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise Error(f"{name}: cannot write: no permission in {folder}")


def _rename(temporary: Path, final: Path) -> None:
    # Without the sync, a power cut can leave the new name on an empty file.
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())
    if final.exists():
        shutil.copymode(final, temporary)
    temporary.replace(final)


def _frames(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _FRAME_NAME.fullmatch(path.name)]


def _remove_frames(folder: Path) -> None:
    for frame in _frames(folder):
        frame.unlink()
