"""The KV screen: keys and secrets, and the flows that use them."""
