"""Pytest reads options only from a conftest at or above the folders that it is asked to run."""


def pytest_addoption(parser):
    parser.addoption(
        "--rewrite-golden", action="store_true", help="record today's previews as the right ones"
    )
