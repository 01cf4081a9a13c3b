import re

import pytest
import responses

from ngcflow.catalog import transport
from tests.catalog.fake_registry import FakeRegistry, framework

NEW = framework("12.9.1.010", "575.57.08", "7.5 8.0 8.6 9.0 10.0 12.0+PTX", PYTORCH_VERSION="2.8.0a0")
OLD = framework("12.2.2.009", "535.104.05")


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that would have been slept."""
    slept = []
    monkeypatch.setattr(transport, "sleep", slept.append)
    return slept


@pytest.fixture
def ngc(pauses):
    """Takes every request to any host, so that a test sees where a key went."""
    registry = FakeRegistry()
    registry.add("team/app", "25.06-py3", NEW)
    registry.add("team/app", "23.10-py3", OLD)
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        for method in ("GET", "POST"):
            mock.add_callback(method, re.compile(".*"), lambda call: registry.answer(call.url, call.headers))
        registry.calls = mock.calls
        yield registry
