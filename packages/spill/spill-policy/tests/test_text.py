import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh.spill_policy.text import char_start, clip_head, clip_tail, decode, split_lines, strip_escapes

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
    ("data", "visible"),
    [
        (b"\x1b[1;31merror\x1b[0m: x", b"error: x"),
        (b"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07", b"link"),
        (b"\x1b(Bok\x1b[?25h", b"ok"),
        (b"\x1b]0;open\nnext\x07", b"0;open\nnext\x07"),
    ],
)
def test_escapes_are_stripped_and_newlines_kept(data, visible):
    assert strip_escapes(data) == visible
