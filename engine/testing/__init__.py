"""Flow tests, in the format of Kestra's unit tests: reading, running and recording them."""
