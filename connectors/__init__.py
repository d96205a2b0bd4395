"""One module per provider, and the small vocabulary they share."""
