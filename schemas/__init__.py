"""The contracts: Avro schemas, their models and registry framing."""
