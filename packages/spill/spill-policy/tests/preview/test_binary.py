import base64
import random

import pytest

NOISE = random.Random(0).randbytes(40_000)
SERVICES = "".join(f"Service {n} is running\r\n" for n in range(2000))


@pytest.mark.parametrize("errors", ["replace", "surrogateescape", "backslashreplace"])
def test_binary_gets_one_line_however_the_host_decoded_it(errors, preview):
    text = (b"\x89PNG\r\n\x1a\n" + NOISE).decode(errors=errors)
    size = len(text.encode(errors="backslashreplace"))
    assert preview(text) == f"[Binary data, {size} bytes, starting like a PNG image. It is not shown.]\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named_and_not_decoded(encoding, preview):
    shown = preview(SERVICES.encode(encoding).decode(errors="replace"))
    assert "likely UTF-16" in shown
    assert "\0" not in shown
    assert "Service" not in shown


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])
def test_base64_is_named_with_what_it_holds(encode, preview):
    text = encode(b"%PDF-1.7" + NOISE).decode()
    assert preview(text) == f"[Base64, {len(text)} bytes, starting like a PDF document. It is not shown.]\n"


def test_what_a_tool_wrote_around_and_among_the_data_stays(preview):
    noise = NOISE.decode(errors="replace")
    shown = preview(
        f"Content-Type: image/png\n\n{noise}\nerror: disk is full\n{noise}\ncurl: (18) transfer closed\n"
    )
    assert shown.startswith("Content-Type: image/png\n")
    assert "\nerror: disk is full\n" in shown
    assert shown.endswith("\ncurl: (18) transfer closed\n")


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"./src/part_{n}.py\0" for n in range(2000)),
        "".join(NOISE[at : at + 32].hex() + "\n" for at in range(0, 20_000, 32)),
        SERVICES + NOISE.decode(errors="replace") + SERVICES,
        ("Grüße aus Köln, schön ist es hier.\n" * 900).encode("latin-1").decode(errors="replace"),
    ],
    ids=["find -print0", "hashes", "a log that holds binary", "another encoding"],
)
def test_text_that_can_be_read_is_not_called_binary(text, draw):
    assert draw(text).kind != "binary"


@pytest.mark.parametrize(
    "around",
    [
        '{"name": "scan.png", "data": "%s", "pages": 3}',
        '<html><body><h1>Scan</h1><img src="data:image/png;base64,%s"><p>It has 3 pages.</p></body></html>',
        "Key of the scan\n-----BEGIN DATA-----\n%s\n-----END DATA-----\nOK\nIt has 3 pages.\n",
    ],
    ids=["JSON", "HTML", "PEM"],
)
def test_what_stands_around_base64_is_shown(around, preview):
    encoded = base64.b64encode(NOISE).decode()
    shown = preview(around % encoded)
    assert "scan" in shown.lower()
    assert "pages" in shown
    assert encoded[100:300] not in shown


def test_the_repr_of_bytes_is_binary_unless_they_are_text(draw):
    assert draw(repr(random.Random(0).randbytes(30_000))).text.startswith("[Binary data as a Python repr, ")
    assert draw(repr("\x1b[32m完成\x1b[0m\n".encode() * 3000)).kind != "binary"
