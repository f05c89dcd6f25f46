"""What kind of source a name stands for, and how to show it without its password."""

import os
import re
from pathlib import Path

SourceName = int | str | os.PathLike[str]
Recording = SourceName | tuple[SourceName, ...]  # a tuple is one recording in parts

STANDARD_STREAM = "-"

_WELL_FORMED = re.compile(r"(?P<scheme>\w+://)([^/]*@)?(?P<host>[\w.-]+(:\d+)?)/[^@]*=")
# Otherwise up to the last @, since people paste passwords unescaped, and mistype the slashes.
_CREDENTIALS = re.compile(
    r"^(\s*[a-z][a-z\d+.-]+:?/+|\s*)[^/:]*:.*@|(?<=://)[^/]*@", re.IGNORECASE | re.DOTALL
)
# Cameras also take passwords in the query, and in `key=value` parts of the path.
_PARAMETERS = re.compile(r"(?:[?#;]|/[^/?#;]*=).*", re.DOTALL)


def is_url(source: SourceName) -> bool:
    """Whether `source` is a network address."""
    return isinstance(source, str) and bool(re.match(r"[a-z][a-z\d+.-]+://", source, re.IGNORECASE))


def camera_of(source: SourceName) -> int | str | None:
    """The camera's index or device, if `source` is one. A file named `0` comes before camera 0."""
    if isinstance(source, int):
        return source
    if isinstance(source, str) and re.fullmatch("[0-9]{1,4}", source) and not Path(source).exists():
        return int(source)
    return os.fspath(source) if os.fspath(source).startswith(("/dev/video", "/dev/v4l/")) else None


def local_path(source: SourceName) -> Path | None:
    """The file or folder that `source` names, if it names one."""
    if isinstance(source, int) or source == STANDARD_STREAM or is_url(source):
        return None
    return None if camera_of(source) is not None else Path(source)


def shown_name(source: SourceName) -> str:
    """The name for messages and pages. That of a URL has no credentials and no parameters."""
    if isinstance(source, int) or camera_of(source) is not None:
        return f"camera {camera_of(source)}"
    if source == STANDARD_STREAM:
        return "standard input"
    name = os.fspath(source)
    if os.path.lexists(name):
        return name
    if plain := _WELL_FORMED.match(name):
        return _PARAMETERS.sub("", plain["scheme"] + name[plain.start("host") :])
    name = _CREDENTIALS.sub(lambda found: found[1] or "", name, count=1)
    return _PARAMETERS.sub("", name) if is_url(source) else name


def template_path(source: SourceName) -> Path:
    """The path whose names fill `{stem}` and `{parent}`. For a URL, the parent is the host."""
    if local_path(source):
        return Path(shown_name(source))
    if not is_url(source):
        return Path("live", re.sub(r"\W", "", shown_name(source)))
    host, *parts = [
        re.sub(r"[^\w.-]|^\.", "_", part) for part in shown_name(source).split("/")[2:] if part
    ] or ["url"]
    return Path(host, parts[-1] if parts else host.replace(".", "_"))
