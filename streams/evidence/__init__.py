"""Sealing, the hash chain, verification and export."""
