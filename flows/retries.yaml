id: retries
namespace: examples
description: Retry a flaky call, and always clean up.

# To see the errors branch run, press Esc, then i, and set
# "failures" to 5. F5 debugs, and stops on the failure.

inputs:
  - id: failures
    type: INT
    description: How many calls fail at first.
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
