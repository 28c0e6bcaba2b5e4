"""Finds what an agent is looking for in its conversation: the person's request, and the model's reason.

Tools and middleware add messages in the user's role too. A person writes at the start or after the model's
answer, so a user message that follows a tool result is taken to be theirs only if the framework says so.

The messages are read from the end, only as far as needed and never past a fixed limit, so the cost does not
grow with the conversation.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Any, Literal, NamedTuple

# How many messages are searched for the latest request, and for the first.
_LAST_MESSAGES = 2_000
_FIRST_MESSAGES = 32
# A request within both limits, such as "yes, go on", does not say what it is about. The limit in bytes is for
# scripts that have no spaces.
_SHORT_WORDS = 4
_SHORT_BYTES = 32


class Message(NamedTuple):
    """One message of a conversation, in terms that no framework owns."""

    role: Literal["user", "model", "tool"]
    """`"tool"` is a message that carries tool results, whatever role the framework gives it."""
    text: str = ""
    """What the user or the model wrote. A tool's text is not used."""


@dataclass(frozen=True, repr=False)
class Conversation:
    """A framework's messages, which are read only when a result needs a preview."""

    messages: Sequence[Any]
    """Oldest first, up to the model's turn that made the call. That turn's results may follow."""
    describe: Callable[[Any], Message | None]
    """Translates one message. It returns `None` for one to pass over, such as a system prompt."""
    prompt: str | None = None
    """What the person wrote to start this run, if the framework tells."""
    reply: str | None = None
    """What the model wrote in this turn, if `messages` does not reach that far."""

    def task(self) -> str:
        """Return the person's latest request, after their first if the latest is as short as "go on"."""
        latest = self.prompt or self._latest_request()
        if len(latest) > _SHORT_BYTES or not _is_short(latest):
            return latest
        first = self._first_request()
        return latest if first in ("", latest) else f"{first}\n{latest}".strip()

    def reason(self) -> str:
        """Return what the model wrote in its latest turn."""
        if self.reply is not None:
            return self.reply
        return next((text for role, text in self._latest_turns() if role == "model"), "")

    def _latest_request(self) -> str:
        for (role, text), (role_before, _) in pairwise(self._latest_turns()):
            if role == "user" and text and role_before != "tool":
                return text
        return ""

    def _first_request(self) -> str:
        role_before = ""
        for message in filter(None, map(self.describe, islice(self.messages, _FIRST_MESSAGES))):
            if message.role != "user":
                role_before = message.role
            elif message.text and role_before != "tool":
                return message.text
        return ""

    def _latest_turns(self) -> Iterator[Message]:
        """Yield each run of messages with one role as one message, newest first, and then the start."""
        described = filter(None, map(self.describe, islice(reversed(self.messages), _LAST_MESSAGES)))
        for role, messages in groupby(described, lambda message: message.role):
            yield Message(role, "\n".join(reversed([message.text for message in messages if message.text])))
        yield Message("model" if len(self.messages) <= _LAST_MESSAGES else "tool")


def _is_short(text: str) -> bool:
    return len(text.split()) <= _SHORT_WORDS and len(text.encode(errors="replace")) <= _SHORT_BYTES
