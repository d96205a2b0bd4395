"""What an operator leans on: the canary, the doctor's checks, the starter config and the generated reference."""
