"""What Kestra 1.3 or 2.0 would refuse or do differently."""

from engine.analysis import diagnose
from engine.analysis.fixing import fix_all
from tests.support.analysis import faults, fixed, flow, load, spans

OF_1 = flow("""
    inputs:
      - {id: quick, type: BOOLEAN, defaults: true}
    checks:
      - {condition: "{{ true }}", message: no}
    tasks:
      - id: each
        type: $ForEach
        values: "{{ json('[1]') | json }}"
        tasks:
          - id: a
            type: io.kestra.core.tasks.log.Log
            retry: {type: constant, interval: PT1S, maxAttempt: 2}
      - id: both
        type: $Parallel
        tasks:
          - {id: b, type: $Return, format: "{{ trigger.date ?? execution.startDate | date('yyyy') }}"}
    pluginDefaults:
      - {type: $Log, values: {message: hi}}
    triggers:
      - id: daily
        type: $Schedule
        cron: "@daily"
        conditions:
          - {type: io.kestra.plugin.core.condition.DayWeek, dayOfWeek: MONDAY}
          - type: io.kestra.plugin.core.condition.Not
            conditions:
              - {type: io.kestra.plugin.core.condition.PublicHoliday, country: FR}
""")
REMOVED = [
    "BOOLEAN",
    "condition",
    "io.kestra.plugin.core.flow.ForEach",
    "json",
    "json",
    "io.kestra.core.tasks.log.Log",
    "maxAttempt",
    "pluginDefaults",
    "conditions",
]


def test_a_flow_of_1_3_is_sound_there():
    assert faults(OF_1) == faults(OF_1, portable="1.3") == []


def test_a_workspace_that_follows_2_warns_of_what_it_removed():
    problems = faults(OF_1, "2.0")

    assert spans(OF_1, problems) == [("not-portable", written) for written in REMOVED]
    assert all(problem.hint or problem.fix for problem in problems)


def test_portable_2_also_lists_what_behaves_differently():
    differing = [problem for problem in faults(OF_1, portable="2.0") if problem.code == "differs-in-version"]

    assert [problem.hint for problem in differing] == ['add "onChildFailure: CONTINUE"', "add parentheses"]
    assert "{{ (trigger.date ?? execution.startDate) | date" in fixed(OF_1, differing[1])


def test_conditions_are_rewritten_as_when():
    text = fixed(OF_1, faults(OF_1, portable="2.0")[-1])

    assert text.endswith(
        """when: "{{ dayOfWeek(trigger.date) == 'MONDAY' and not (isPublicHoliday(trigger.date, 'FR')) }}"\n"""
    )
    assert faults(text) == []


def test_the_safe_rewrites_settle_and_leave_a_sound_flow():
    text, count = fix_all(OF_1, lambda text: diagnose(load(text), portable="2.0"))

    assert count == 7
    assert "fromJson('[1]') | toJson" in text
    assert "{when: " in text
    assert faults(text) == []


def test_portable_1_3_lists_what_only_2_has():
    text = flow("""
        tasks:
          - id: loop
            type: $Loop
            when: "{{ isWeekend(now()) }}"
            values: [1]
            tasks: [{id: a, type: $Return}]
        triggers:
          - {id: daily, type: $Schedule, cron: "@daily", when: "true"}
    """)

    assert faults(text, "2.0") == []
    assert [written for _, written in spans(text, faults(text, "2.0", portable="1.3"))] == [
        "io.kestra.plugin.core.flow.Loop",
        "when",
        "isWeekend",
        "when",
    ]
