"""The private console and its API: a subscriber of the audit topic, with an index that can be rebuilt."""
