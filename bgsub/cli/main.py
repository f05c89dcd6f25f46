"""The `bgsub` command."""

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bgsub")
def main() -> None:
    """Take the moving foreground out of video, and segment still images by colour."""
