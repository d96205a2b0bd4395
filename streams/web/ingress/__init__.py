"""The public role: providers' callbacks, travellers' replies, and the pages behind a message's links."""
