"""SQL databases. The task types are here, one module for each database; `drivers` speaks to the databases."""
