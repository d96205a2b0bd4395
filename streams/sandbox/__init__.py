"""Local Kafka, a schema registry stand-in and simulated providers."""
