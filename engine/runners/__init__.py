"""Where scripts run: as local processes, or in containers."""
