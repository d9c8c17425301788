id: daily_report
namespace: examples
description: Run each morning; weekends differ.

# To try any date: Esc, i, and start it as "morning".
# The Triggers screen (4) schedules it, and backfills.

variables:
  day: "{{ trigger.date ?? execution.startDate }}"

tasks:
  - id: by_weekday
    type: io.kestra.plugin.core.flow.Switch
    value: "{{ render(vars.day) | date('EEEE', locale='en') }}"
    cases:
      Saturday:
        - id: weekly
          type: io.kestra.plugin.core.log.Log
          message: Summing up the week.
      Sunday:
        - id: rest
          type: io.kestra.plugin.core.log.Log
          message: Nothing to report.
    defaults:
      - id: daily
        type: io.kestra.plugin.core.log.Log
        message: "Report for {{ render(vars.day) | date('d MMMM') }}"

triggers:
  - id: morning
    type: io.kestra.plugin.core.trigger.Schedule
    cron: "0 7 * * *"
