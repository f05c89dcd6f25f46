"""What kind of source a name stands for, and how to show it without its password."""

import os
import re
from pathlib import Path
from urllib.parse import quote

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
# These tell apart the cameras of one recorder, and are no secret.
_CHANNEL = re.compile(r"[?&]((?:ch|chn|channel|camera|stream|subtype)=[0-9]{1,3})(?=&|$)", re.IGNORECASE)
# A password with / ? or #, as it is typed: what follows the colon is no port, or a fragment holds the @.
_RAW_PASSWORD = re.compile(
    r"(\w+://[^/?#:\[]*:)((?![0-9]*[/?]|[^/?#]*@)[^/?#]*[/?#].*|[^/?#]*#.*)(?=@)", re.DOTALL
)


def is_url(source: SourceName) -> bool:
    """Whether `source` is a network address."""
    return isinstance(source, str) and bool(re.match(r"[a-z][a-z\d+.-]+://", source, re.IGNORECASE))


def escaped_url(url: str) -> str:
    """The URL for FFmpeg, which would take a part of such a password for the host."""
    scheme, _, rest = url.partition(":")
    url = f"{scheme.lower()}:{rest}"
    if raw := _RAW_PASSWORD.match(url):
        return raw[1] + quote(raw[2], safe="%") + url[raw.end() :]
    return url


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
    """The name for messages and pages. That of a URL has no credentials, and no parameter but a channel's."""
    if isinstance(source, int) or camera_of(source) is not None:
        return f"camera {camera_of(source)}"
    if source == STANDARD_STREAM:
        return "standard input"
    name = os.fspath(source)
    if os.path.lexists(name):
        return name
    if plain := _WELL_FORMED.match(name):
        return _without_parameters(plain["scheme"] + name[plain.start("host") :])
    name = _CREDENTIALS.sub(lambda found: found[1] or "", name, count=1)
    return _without_parameters(name) if is_url(source) else name


def _without_parameters(url: str) -> str:
    return f"{_PARAMETERS.sub('', url)}?{'&'.join(_CHANNEL.findall(url))}".removesuffix("?")


def template_path(source: SourceName) -> Path:
    """The path whose names fill `{stem}` and `{parent}`. For a URL, the parent is the host."""
    if local_path(source):
        return Path(shown_name(source))
    if not is_url(source):
        return Path("live", re.sub(r"\W", "", shown_name(source)))
    address, _, channel = shown_name(source).partition("?")
    host, *parts = [re.sub(r"[^\w.-]|^\.", "_", part) for part in address.split("/")[2:] if part] or ["url"]
    path = Path(host, parts[-1] if parts else host.replace(".", "_"))
    return path.with_stem(f"{path.stem}-{channel.replace('=', '').replace('&', '-')}") if channel else path
