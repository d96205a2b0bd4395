"""The words: templates, locales and SMS segments."""
