import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh.spill_policy.text import (
    HIDDEN_STARTS,
    LineIndex,
    char_start,
    clip_head,
    clip_tail,
    decode,
    mask_hidden,
    split_lines,
    strip_escapes,
    strip_hidden,
    visible,
)

PIECES = [
    b"a",
    b"\n",
    "é".encode(),
    "日".encode(),
    "🙂".encode(),
    b"\xff",
    b"\x80",
    b"\xe6\x97",
    b"\xed\xa0\x80",
]
mixed_bytes = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)


def boundaries(data):
    offsets = [0]
    for char in data.decode(errors="surrogateescape"):
        offsets.append(offsets[-1] + len(char.encode(errors="surrogateescape")))
    return offsets


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(mixed_bytes, st.integers(0, 80))
def test_clipping_gives_the_longest_piece_that_fits_and_splits_no_character(data, limit):
    def longest(pieces):
        return max((piece for piece in pieces if len(decode(piece).encode()) <= limit), key=len)

    cuts = boundaries(data)
    assert (
        clip_head(data, limit) == clip_head(data[: limit + 3], limit) == longest(data[:cut] for cut in cuts)
    )
    assert (
        clip_tail(data, limit) == clip_tail(data[-limit - 3 :], limit) == longest(data[cut:] for cut in cuts)
    )
    assert {char_start(data, offset) for offset in range(len(data) + 1)} == set(cuts)


def test_a_byte_that_is_not_utf_8_shows_as_hex():
    assert decode(b"caf\xe9") == "caf\\xe9"


@pytest.mark.parametrize(
    ("data", "lines"),
    [(b"", []), (b"\n", [b""]), (b"a\nb", [b"a", b"b"]), (b"a\rb\x0c\r\n", [b"a\rb\x0c\r"])],
)
def test_lines_end_at_newline_only(data, lines):
    assert split_lines(data) == lines


@pytest.mark.parametrize(
    ("data", "stripped"),
    [
        (b"\x1b[1;31merror\x1b[0m: x", b"error: x"),
        (b"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07", b"link"),
        (b"\x1b(Bok\x1b[?25h", b"ok"),
        (b"\x1b]0;open\nnext\x07", b"0;open\nnext\x07"),
    ],
)
def test_escapes_are_stripped_and_newlines_kept(data, stripped):
    assert strip_escapes(data) == stripped


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        (b"N\bNA\bAM\bME\bE _\bf_\bi", b"NAME fi"),
        ("a語\x1b[0m\b\b\bc".encode(), b"c"),
        (b"a\n\bb", b"a\nb"),
        (b"\x0ca\x00\x07\tb\x7f", b"\x0ca\tb"),
        ("\ufeffa\x9b\x85é".encode(), "a\x85é".encode()),
        (b"1%\r2%\r\x1b[K\r\ncaf\xe9\r\n", b"1%\r2%\ncaf\xe9\n"),
    ],
)
def test_what_a_terminal_would_not_show_is_hidden(data, shown):
    assert strip_hidden(data) == shown


def test_a_visible_line_is_valid_utf_8_without_separators():
    assert visible(b"\f\xc2\x85\x1b[1mcaf\xe9x\b\r") == b"caf\\xe9"


TERMINAL = [b"\b", b"\r", b"\0", b"\x1b", b"\x1b[0m", b"[1m", b"\x1b]0;", b"\x07", b"\xc2", "\ufeff".encode()]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES + TERMINAL), max_size=12).map(b"".join))
def test_the_mask_marks_exactly_the_hidden_bytes(data):
    masked, shown = mask_hidden(data), strip_hidden(data)
    assert bytes(byte for byte, kept in zip(data, masked, strict=True) if kept) == shown
    assert strip_hidden(b"line\n" * 1000 + data) == b"line\n" * 1000 + shown
    assert shown.count(b"\n") == data.count(b"\n")
    assert shown == data or set(data) & set(HIDDEN_STARTS)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(mixed_bytes, max_size=4), st.integers(0, 9))
def test_the_line_index_leads_to_the_block_of_any_offset_or_line(parts, block_size):
    index, data = LineIndex(), b"".join(parts)
    for part in parts:
        index.add(b"\n" + part + b"\n", 1, 1 + len(part), block_size=block_size)
    assert index.end[1:] == (len(data), data.count(b"\n") + 1)
    for offset, byte in enumerate(data):
        mark = index.before_offset(offset)
        assert 0 <= offset - mark.offset < (block_size or len(data))
        assert mark.line == data.count(b"\n", 0, mark.offset) + 1
        if byte == ord("\n"):
            assert index.before_line(data.count(b"\n", 0, offset) + 2) == mark
    assert index.before_line(index.end.line + 1) == index.end
