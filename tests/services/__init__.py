"""Real servers for the tests: one module for each, with a session fixture that starts it on loopback at first use.

`.ci/install-services` installs the programs. A test whose program is missing skips and says so; with
FLOWDECK_REQUIRE_SERVICES=1 it fails instead.
"""
