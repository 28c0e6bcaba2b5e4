"""Reads a JSON document into a shape through a small window.

One `json.loads` would hold the whole tree in memory, and the GIL until it was built. Here the library
parses whatever fits the window, and only the containers and strings that do not are walked in Python.
"""

import codecs
import re
from typing import Any

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.json.shape import DECODER, Shape

_WINDOW = 64 * 1024
_SPACE = re.compile(r"[ \t\r\n]*")
_STRING_BODY = re.compile(r'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')
_STRING_START = re.compile(r'"(?:[^\\]|\\u....|\\.){200}')
_TOO_LARGE = object()


def read_document(content: Content) -> Shape:
    """Raise `ValueError` or `RecursionError` unless the content is one JSON value within the limits."""
    reader, shape = _Reader(content), Shape()
    if (value := reader.small_value()) is _TOO_LARGE:
        reader.large_value(shape)
    else:
        shape.add([value])
    if reader.peek():
        raise ValueError("text follows the value")
    return shape


class _Reader:
    def __init__(self, content: Content) -> None:
        self._chunks = codecs.iterdecode(content.blocks(), "utf-8-sig")
        self._text = ""
        self._at = 0
        self._dropped = 0

    def peek(self) -> str:
        """Skip white space, fill the window, and return the next character, if there is one."""
        while True:
            self._fill()
            space = _SPACE.match(self._text, self._at)
            if not space or space.end() == self._at:
                return self._text[self._at : self._at + 1]
            self._at = space.end()

    def small_value(self) -> Any:
        """Take the next value if it ends within the window."""
        opening = self.peek()
        try:
            value, self._at = DECODER.raw_decode(self._text, self._at)
        except ValueError:
            if not opening or opening not in '[{"':
                raise
            return _TOO_LARGE
        return value

    def large_value(self, shape: Shape) -> None:
        if self._take('[{"') == '"':
            shape.add([self._large_string()])
            return
        is_object = self._text[self._at - 1] == "{"
        closer = "}" if is_object else "]"
        batch: list[Any] = []
        count, flush_at, retry_at = 0, self._place() + _WINDOW, 0

        def flush() -> None:
            if batch and is_object:
                shape.add_members([dict(batch)])
            elif batch:
                shape.item().add(batch, are_records=True)
            batch.clear()

        while True:
            key = self._key() if is_object else ""
            if (value := self.small_value()) is _TOO_LARGE:
                flush()
                self.large_value(shape.member(key) if is_object else shape.item())
            else:
                batch.append((key, value) if is_object else value)
            count += 1
            if self.peek() == "," and self._place() >= retry_at:
                retry_at = self._place() + _WINDOW // 2
                run = self._run(is_object)
                batch += run
                count += len(run)
            if self._place() >= flush_at:
                flush()
                flush_at = self._place() + _WINDOW
            if self._take("," + closer) == closer:
                break
        flush()
        shape.types[dict if is_object else list] += 1
        (shape.sizes if is_object else shape.lengths).add((count,))

    def _run(self, is_object: bool) -> list[Any]:
        """Take many members in one call, by guessing that the last boundary like this one is a true one.

        A wrong guess cuts a string or a nested value, which cannot parse.
        """
        text, at = self._text, self._at
        space = _SPACE.match(text, at + 1)
        before = text[at - 1] if at and text[at - 1] in '}]"' else ""
        after = text[space.end() : space.end() + 1] if space else ""
        boundary = before + text[at : space.end() if space else at + 1] + (after if after in '{["' else "")
        cut = text.rfind(boundary, at + 1, at + _WINDOW) + len(before)
        if cut <= at + 1:
            return []
        members = text[at + 1 : cut]
        try:
            run = DECODER.decode(f"{{{members}}}" if is_object else f"[{members}]")
        except ValueError:
            return []
        if run:
            self._at = cut
        return list(run.items() if is_object else run)

    def _key(self) -> str:
        key = self.small_value()
        if not isinstance(key, str):
            raise ValueError("a key is not a string")
        self._take(":")
        return key

    def _large_string(self) -> str:
        """Pass over the rest of a string, and return its start."""
        start = _STRING_START.match(self._text, self._at - 1)
        while start and (body := _STRING_BODY.match(self._text, self._at)):
            if self._text.startswith('"', body.end()):
                self._at = body.end() + 1
                return str(DECODER.decode(start[0] + '"'))
            if body.end() == self._at:
                break
            self._at = body.end()
            self._fill()
        raise ValueError("a string is broken")

    def _take(self, allowed: str) -> str:
        character = self.peek()
        if not character or character not in allowed:
            raise ValueError(f"one of {allowed} is missing")
        self._at += 1
        return character

    def _place(self) -> int:
        return self._dropped + self._at

    def _fill(self) -> None:
        while len(self._text) - self._at < _WINDOW and (chunk := next(self._chunks, "")):
            self._dropped += self._at
            self._text, self._at = self._text[self._at :] + chunk, 0
