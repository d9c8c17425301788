"""Google Dataproc."""
