"""The error for a mistake of the user's, which needs no import of click."""


class UsageError(Exception):
    """The command cannot do what was asked. It prints the message as one line and exits with 2."""
