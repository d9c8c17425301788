import asyncio

from engine.scheduling import alarm_clock


async def test_a_sleeper_wakes_when_the_wall_clock_jumps_past_its_time(monkeypatch):
    monkeypatch.setattr(alarm_clock, "_WATCH_SECONDS", 0.01)
    clock = alarm_clock.AlarmClock()
    tomorrow = clock.now() + 86400
    woken, asleep = (asyncio.create_task(clock.sleep_until(due)) for due in (tomorrow, tomorrow + 1))
    await asyncio.sleep(0)
    monkeypatch.setattr(clock, "now", lambda: tomorrow)

    await woken
    assert asleep.cancel()
