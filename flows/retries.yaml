id: retries
namespace: examples
description: Retry a flaky call, and clean up whatever happens.

# Set "failures" to 5 to see the errors branch run: Esc, then i.
# F5 debugs instead, and stops where the task fails.

inputs:
  - id: failures
    type: INT
    description: How often the service fails before it answers.
    defaults: 2
    min: 0

tasks:
  - id: call_service
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner:
      type: io.kestra.plugin.core.runner.Process
    retry:
      type: constant
      interval: PT0.4S
      maxAttempts: 4
    timeout: PT10S
    commands:
      - |
        if [ {{ taskrun.attemptsCount }} -lt {{ inputs.failures }} ]
        then
          echo "503 Service Unavailable" >&2
          exit 1
        fi
        echo "200 OK"

  - id: carry_on
    type: io.kestra.plugin.core.log.Log
    message: The service answered.

errors:
  - id: alert
    type: io.kestra.plugin.core.log.Log
    level: ERROR
    message: "{{ flow.id }} gave up on the service."

finally:
  - id: clean_up
    type: io.kestra.plugin.core.log.Log
    message: Connections closed.
