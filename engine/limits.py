"""The sizes past which input is refused. docs/guarantees.md states each one."""

MIB = 1024 * 1024

FLOW_BYTES = 8 * MIB
YAML_DEPTH = 128
YAML_NODES = 500_000  # with aliases expanded
DATA_DEPTH = 128  # of an input, an output or a KV value
WORKSPACE_ENTRIES = 200_000  # files and folders looked at while searching for flows

SUBFLOW_DEPTH = 50
TASK_RUNS = 1_000_000  # in one execution
ATTEMPTS = 2_000  # of one task run, whose record holds them all
OUTPUT_BYTES = 64 * MIB  # of one task run, as JSON
KV_VALUE_BYTES = 64 * MIB
LOG_BYTES = 512 * MIB  # of one execution, with what goes to files
RENDERED_CHARACTERS = 64 * 1024  # kept of each rendered property, for the inspector
