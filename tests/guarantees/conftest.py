import pytest

pytest.register_assert_rewrite("tests.guarantees.ordeal")


@pytest.fixture
def private_temporary_folder(workspace, tmp_path):
    (tmp_path / "tmp").mkdir()
    workspace.environment["TMPDIR"] = str(tmp_path / "tmp")
