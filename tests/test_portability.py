import re


def test_no_pattern_repeats_a_group_possessively(repo):
    """Before 3.11.5, as in Debian 12, `(?:...)*+` can end in the wrong place. `(?>(?:...)*)` is right."""
    sources = list(repo.glob("packages/*/*/src/**/*.py"))
    possessive = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")
    assert sources
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
