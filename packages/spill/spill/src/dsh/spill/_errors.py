"""The errors that stores raise and their callers catch."""

from typing import Self


class SpillError(Exception):
    """The base of every dsh-spill error."""


class SpillStorageError(SpillError):
    """The store failed: permissions, no space, or a backend that is down."""


class SpillNotFoundError(SpillError):
    """No artifact has this locator. The message is written for a model to read."""

    @classmethod
    def foreign(cls) -> Self:
        """Return the error for a locator that this store could not have issued."""
        return cls("That locator is not from this store. Send it exactly as the notice gives it.")

    @classmethod
    def gone(cls) -> Self:
        """Return the error for a well-formed locator whose artifact does not exist."""
        return cls(
            "That locator is expired or miscopied. Check it against the notice; "
            "if it is right, rerun the tool that made the output."
        )


class DuplicateStoreError(SpillError):
    """A `SpillContext` was given a store while it held one."""
