"""`python -m bgsub` is the `bgsub` command."""

from bgsub.cli.main import main

if __name__ == "__main__":
    main(prog_name="bgsub")
