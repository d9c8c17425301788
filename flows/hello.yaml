id: hello
namespace: examples
description: Count down, greet, and remember whom.

# Ctrl+R runs this flow, saved or not. F1 explains what
# is under the cursor, and Ctrl+P lists every command.

inputs:
  - id: name
    type: STRING
    defaults: world

tasks:
  - id: greeting
    type: io.kestra.plugin.core.debug.Return
    format: "Hello, {{ inputs.name | capitalize }}!"

  - id: countdown
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner:
      type: io.kestra.plugin.core.runner.Process
    commands:
      - for n in 3 2 1; do echo "$n..."; sleep 0.4; done

  - id: greet
    type: io.kestra.plugin.core.log.Log
    message: "{{ outputs.greeting.value }}"

  # Find this key on the KV screen: Esc, then 3.
  - id: remember
    type: io.kestra.plugin.core.kv.Set
    key: last_greeted
    value: "{{ inputs.name }}"
