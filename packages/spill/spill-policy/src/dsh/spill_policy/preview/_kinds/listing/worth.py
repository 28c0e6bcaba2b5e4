"""How likely a reader is to open a file, judged by its path alone."""

import re

# Folders that the project's authors did not write, and those that are not its own source.
_BULK = re.compile(
    rb"(?:^|/)(?:node_modules|bower_components|vendor(?:ed)?|_vendor|third[_-]?party|site-packages|\.?venv"
    rb"|dist|build|target|out|obj|generated|coverage|htmlcov|__pycache__|locales?|[^/]{0,80}\.(?:egg|dist)-info"
    rb"|\.(?!github/)\w[^/]*)/"
)
_ASIDE = re.compile(
    rb"(?:^|/)(?:_*tests?_*|testing|specs?|docs?|examples?|samples?|bench\w*|fixtures|testdata|migrations"
    rb"|static|assets)/"
)
_SOURCE = re.compile(
    rb"\.(?:py|pyx|[cm]?[jt]sx?|go|rs|java|kt|scala|[ch](?:pp|xx)?|cc|cs|rb|php|swift|vue|svelte|exs?|sh|lua|dart)$"
)
_MADE = re.compile(
    rb"\.(?:pyc|[ao]|so|class|map|min\.\w+|[mp]o|lock|png|jpe?g|gif|svg|ico|woff2?|ttf|gz|zip)$"
)
_MINOR = re.compile(rb"(?:^|/)(?:__init__\.|test_[^/]*$)|[._](?:test|spec)\.\w+$")

BULK = 0.1
"""The worth of vendored, generated and cached files. Source code is worth 1."""
FOLDER = 0.25
"""The worth of a line that names a folder, which cannot be opened."""
_ASIDE_WORTH = 0.5
_OTHER_WORTH = 0.6


def folder_worth(folder: bytes) -> float:
    """`folder` ends with a slash, and is without the start that all paths share."""
    folder = folder.replace(b"\\", b"/")
    return BULK if _BULK.search(folder) else _ASIDE_WORTH if _ASIDE.search(folder) else 1


def name_worth(name: bytes) -> float:
    if _MADE.search(name):
        return BULK
    return 1 if _SOURCE.search(name) and not _MINOR.search(name) else _OTHER_WORTH
