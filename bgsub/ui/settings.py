"""Where the page is served, and its limits."""

import dataclasses

from bgsub.settings import Settings, setting

USUAL_PORT = 8642
TOKEN_VARIABLE = "BGSUB_TOKEN"
MAX_UPLOAD_BYTES = 100 * 10**6
COUNTDOWN_SECONDS = 5


@dataclasses.dataclass(frozen=True)
class ServerSettings(Settings):
    """The options that `live` and `ui` share."""

    port: int | None = setting(
        None, f"The page's port; {USUAL_PORT}, or a free one if that is taken.", low=0, high=65_535
    )
    host: str = setting("127.0.0.1", "The address to listen on. Any other shows the page to the network.")
