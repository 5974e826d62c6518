import pytest

from turnwatch.config.load import load_config


@pytest.fixture
def path(tmp_path):
    """The config that is found in the current folder."""
    return tmp_path.resolve() / "turnwatch.toml"


@pytest.fixture
def load(path):
    def write_and_load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return write_and_load
