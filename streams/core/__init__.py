"""The decisions: (state, input, now) -> effects. No I/O, clock or randomness."""
