"""Input devices. Each reports its user's `requests` to a `Sender`."""
