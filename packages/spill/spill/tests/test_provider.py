import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh.spill.provider import artifact_name, encode_chunks, is_artifact_key, session_name

any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("./-_a"), max_size=300)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(any_text, any_text)
def test_any_id_and_hint_give_a_key_that_is_safe_in_a_shell(session, hint):
    key = f"{session_name(session)}/{artifact_name(hint)}"
    assert is_artifact_key(key)
    assert shlex.quote(key) == key
    assert ".." not in key


@pytest.mark.parametrize(
    ("hint", "safe"),
    [
        ("bash.txt", "bash.txt"),
        ("../../etc/passwd", "etc_passwd"),
        ("my tool; rm", "my_tool_rm"),
        ("", "output"),
        ("a" * 100 + ".json", "a" * 35 + "_aaaaaaa.json"),
    ],
)
def test_a_name_stays_readable(hint, safe):
    assert artifact_name(hint)[17:] == safe


def test_the_session_name_is_the_start_of_a_sha256():
    assert session_name("abc") == "session-ba7816bf8f01cfea"


def test_a_surrogate_and_its_escape_are_different_sessions():
    assert session_name("\udce9") != session_name("\\udce9")


def test_chunks_join_to_the_whole_encoding():
    assert b"".join(encode_chunks("é\udce9" * 200_000)) == b"\xc3\xa9\\udce9" * 200_000
