"""The Faust agents, which join the core, the runtime and the connectors."""
