import pytest

import specviz
from tests.helpers import blobs


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's library, or another test's."""
    monkeypatch.setenv("SPECVIZ_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SPECVIZ_READ_ONLY", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def analysis():
    return specviz.analyze(*blobs())
