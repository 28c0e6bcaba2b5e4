import dataclasses

import pytest

from dsh.spill import (
    DuplicateStoreError,
    SpillContext,
    SpillError,
    SpillNotFoundError,
    SpillOwner,
    SpillReader,
    SpillStorageError,
    SpillStore,
    SpillStreamWriter,
)


class SaveOnly(SpillStore):
    async def save_text(self, request, /):
        raise SpillStorageError("full")


def test_a_store_needs_only_save_text():
    assert SpillStore.__abstractmethods__ == {"save_text"}
    assert not isinstance(SaveOnly(), SpillReader | SpillStreamWriter)


def test_records_are_frozen_and_keyword_only():
    with pytest.raises(TypeError):
        SpillOwner("s")
    with pytest.raises(dataclasses.FrozenInstanceError):
        SpillOwner(session_id="s").session_id = "t"


@pytest.mark.parametrize("error", [SpillStorageError, SpillNotFoundError, DuplicateStoreError])
def test_one_except_clause_catches_every_error(error):
    assert issubclass(error, SpillError)


def test_provide_registers_at_once_and_releases_on_exit():
    context, store = SpillContext(), SaveOnly()
    assert context.spill_store is None
    registration = context.provide(store)
    assert context.spill_store is store
    with pytest.raises(KeyError), registration:
        raise KeyError
    assert context.spill_store is None


def test_a_second_store_is_refused_and_the_first_stays():
    context = SpillContext()
    with context.provide(SaveOnly()) as first:
        with pytest.raises(DuplicateStoreError, match="already holds a SaveOnly"):
            context.provide(SaveOnly())
        assert context.spill_store is first


def test_a_stale_registration_does_not_release_the_next_store():
    context = SpillContext()
    stale = context.provide(SaveOnly())
    with stale:
        pass
    with context.provide(SaveOnly()) as current:
        with stale:
            pass
        assert context.spill_store is current


def test_provide_refuses_what_is_not_a_store():
    with pytest.raises(TypeError, match="takes a SpillStore, not str"):
        SpillContext().provide("/srv/spill")
