from contextlib import closing

import pytest

from tests.support.team import Team


@pytest.fixture
def team(workspace, temporal, tmp_path):
    with closing(Team(workspace, temporal, tmp_path)) as team:
        yield team
