import pytest


@pytest.fixture(autouse=True)
def own_mesh_cache(tmp_path_factory, monkeypatch):
    """So that no test passes on what other code left there."""
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr("aim_teleop_ros.robot.mesh_files.cache_folder", lambda: folder)
    return folder / "meshes"
