"""The Executions screen: the list, its filter and the dashboard."""
