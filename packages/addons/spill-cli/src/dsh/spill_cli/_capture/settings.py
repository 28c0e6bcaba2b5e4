"""The options of `run` and `pipe`."""

from typing import NamedTuple

from dsh.spill_cli._defaults import CAP, MAX_ARTIFACT_BYTES, SESSION


# Not a dataclass, whose import alone takes as long as Python does to start.
class Settings(NamedTuple):
    location: str | None = None
    """The store, as `--store` names it."""
    max_inline_bytes: int = CAP
    preview_bytes: int | None = None
    max_artifact_bytes: int = MAX_ARTIFACT_BYTES
    session: str = SESSION
    encoding: str | None = None
    stream: bool = False
    task: str | None = None
    """What the user is looking for."""
    reason: str | None = None
    """What the model wrote when it ran the command."""
