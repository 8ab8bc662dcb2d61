import shutil

import pytest

from support.demonstrations import ten_episodes


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return ten_episodes(tmp_path_factory.mktemp("ten"))


@pytest.fixture
def demos(original, tmp_path):
    return shutil.copytree(original, tmp_path / "demos")
