import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

LAB = os.environ.get("NGCFLOW_LAB")


def pytest_report_header():
    if not LAB:
        return "engines: not tested (see tests/lab/lab)"
    return f"stand-ins: {', '.join(Path(LAB, 'standins/used').read_text().split()) or 'none'}"


def pytest_ignore_collect(collection_path):
    return True if collection_path.name == "engines" and not LAB else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In the lab everything is installed, so a skip would only hide a broken engine."""
    report = yield
    if LAB and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"skipped in the lab: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    monkeypatch.delenv("NGCFLOW_SITE", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    monkeypatch.chdir(tmp_path)
