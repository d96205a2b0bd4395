"""The real core and templates on a virtual clock, with scripted providers and no broker."""
