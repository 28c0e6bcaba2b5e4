"""The suite passes a store that keeps the rules, and catches each way of breaking them."""

import secrets

import pytest

from dsh.spill import SpillRef, SpillStorageError, SpillStore
from dsh.spill.testing import SpillStoreContract


class DictStore(SpillStore):
    def __init__(self, change=lambda text: text, key=lambda request: secrets.token_hex(8), size=len):
        self.saved, self.change, self.key, self.size = {}, change, key, size

    async def save_text(self, request, /):
        if self.saved is None:
            raise SpillStorageError("closed")
        key = self.key(request)
        self.saved[key] = self.change(request.content).encode(errors="backslashreplace")
        return SpillRef(locator=key, bytes=self.size(self.saved[key]), retrieval_hint="Ask for it.")


class TestSaveOnlyStore(SpillStoreContract):
    @pytest.fixture
    def store(self):
        return DictStore()

    @pytest.fixture
    def broken_store(self, store):
        store.saved = None
        return store

    def read_back(self, store, ref):
        return store.saved[ref.locator]


@pytest.mark.parametrize(
    "fault", [{"change": lambda text: text.replace("\r", " ")}, {"size": lambda data: len(data.decode())}]
)
def test_changed_content_or_a_wrong_size_is_caught(fault):
    with pytest.raises(AssertionError):
        TestSaveOnlyStore().test_content_is_stored_whole_and_unchanged(DictStore(**fault), "é\r\n")


def test_names_that_collide_are_caught():
    store = DictStore(key=lambda request: f"x-{request.suggested_name}")
    with pytest.raises(AssertionError, match="overwrote"):
        TestSaveOnlyStore().test_concurrent_saves_under_one_name_never_collide(store)
