"""Firing triggers: schedules, backfills, polls, streams, and flows that follow other flows."""
