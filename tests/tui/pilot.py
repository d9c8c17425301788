from tests.support.pilot import *  # noqa: F403
