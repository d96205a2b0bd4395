"""A whole deployment on one machine: real Kafka, a stand-in schema registry and simulated providers."""
