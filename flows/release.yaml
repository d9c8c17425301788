id: release
namespace: examples
description: A graph of tasks, then your approval.

# When it pauses, F5 resumes it.

tasks:
  - id: checks
    type: io.kestra.plugin.core.flow.Dag
    tasks:
      - task:
          id: build
          type: io.kestra.plugin.core.flow.Sleep
          duration: PT0.3S
      - task:
          id: test
          type: io.kestra.plugin.core.flow.Sleep
          duration: PT0.6S
        dependsOn: [build]
      - task:
          id: lint
          type: io.kestra.plugin.core.flow.Sleep
          duration: PT0.2S
        dependsOn: [build]
      - task:
          id: package
          type: io.kestra.plugin.core.log.Log
          message: Ready to release.
        dependsOn: [test, lint]

  - id: approval
    type: io.kestra.plugin.core.flow.Pause
    onResume:
      - id: channel
        type: SELECT
        values: [beta, stable]
        defaults: beta

  - id: publish
    type: io.kestra.plugin.core.log.Log
    message: "Released to {{ outputs.approval.onResume.channel }}."
