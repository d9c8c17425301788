"""`flowdeck serve`: the scheduler, and the part of Kestra's HTTP API that callers use."""
