import pytest

from tests.support.relay import Relay


@pytest.fixture
def relay(apiserver):
    started = Relay(apiserver)
    yield started
    started.close()
