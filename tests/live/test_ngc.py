"""A smoke test of the live service. It runs only with NGCFLOW_LIVE=1, anonymously."""

import os

import pytest

import ngcflow

NETWORK = {name: value for name, value in os.environ.items() if name.lower().endswith(("_proxy", "_bundle"))}


@pytest.fixture(autouse=True)
def _real_network(_own_settings, monkeypatch):
    monkeypatch.delenv("https_proxy")
    for name, value in NETWORK.items():
        monkeypatch.setenv(name, value)


def test_tags():
    listed = ngcflow.list_tags("pytorch")
    names = {tag.name for tag in listed.tags}
    assert (listed.source, "25.06-py3" in names, "25.07-py3" in names) == ("registry", True, False)


def test_the_config_agrees_with_the_snapshot():
    built_in = ngcflow.inspect_image("pytorch:25.06-py3", offline=True)
    live = ngcflow.inspect_image("pytorch:25.06-py3")
    assert (live.source, live.cuda, live.driver) == ("registry", built_in.cuda, built_in.driver)


def test_resolve():
    info = ngcflow.resolve_image("pytorch", driver="535.161.08", gpu="V100", digest=True)
    assert (info.image.tag, info.source) == ("24.12-py3", "registry")


def test_search():
    found = ngcflow.search_catalog("pytorch", limit=100)
    assert found.source == "registry"
    assert "nvcr.io/nvidia/pytorch" in {listing.repository for listing in found.listings}
