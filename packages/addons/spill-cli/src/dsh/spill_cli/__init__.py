"""The `dsh-spill` command. Its interface is the command line; `main` is the entry point."""

from dsh.spill_cli._main import main

__all__ = ["main"]
