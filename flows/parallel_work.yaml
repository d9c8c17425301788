id: parallel_work
namespace: examples
description: Two branches at once, one of them a loop.

# Run it, then see the Gantt: F6 twice, then ].

tasks:
  - id: prepare
    type: io.kestra.plugin.core.flow.Parallel
    tasks:
      - id: warm_cache
        type: io.kestra.plugin.core.flow.Sleep
        duration: PT1S

      - id: regions
        type: io.kestra.plugin.core.flow.ForEach
        values: [north, south, east, west]
        concurrencyLimit: 2
        tasks:
          - id: survey
            type: io.kestra.plugin.scripts.shell.Commands
            taskRunner:
              type: io.kestra.plugin.core.runner.Process
            commands:
              - echo "surveying {{ taskrun.value }}"
              - sleep 0.{{ taskrun.value | length }}

  - id: summary
    type: io.kestra.plugin.core.log.Log
    message: "{{ outputs.survey | length }} regions surveyed"
