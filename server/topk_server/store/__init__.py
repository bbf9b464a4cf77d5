"""All state, in Redis."""
