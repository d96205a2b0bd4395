"""Faust and Kafka: ownership, transactions, tables and timers. Knows nothing of travel."""
