import pytest
from obstore.store import S3Store

from dsh.spill.testing import SpillReaderContract, SpillStoreContract, SpillStreamWriterContract
from dsh.spill_s3 import S3SpillStore


class TestFromUrl(SpillReaderContract, SpillStreamWriterContract, SpillStoreContract):
    @pytest.fixture
    def broken_store(self, url, dead_endpoint):
        return S3SpillStore.from_url(url, endpoint=dead_endpoint)


class TestCallerBuiltWithNoPrefix(SpillReaderContract, SpillStreamWriterContract, SpillStoreContract):
    @pytest.fixture
    def store(self, server):
        return S3SpillStore(S3Store("spills", endpoint=server.endpoint, allow_http=True))

    @pytest.fixture
    def broken_store(self, server):
        return S3SpillStore(
            S3Store("spills", endpoint=server.endpoint, secret_access_key="dummy-wrong", allow_http=True)
        )
