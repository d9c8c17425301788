"""Java's ways with dates, numbers and `%` patterns, which flows written for Kestra rely on."""
