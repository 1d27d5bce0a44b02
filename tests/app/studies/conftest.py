import pytest

from labelweave.app.studies import report


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(report, "find_spec", lambda name: None)
