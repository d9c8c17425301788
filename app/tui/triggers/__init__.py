"""The Triggers screen: what fires when, backfills, and the server that fires them."""
