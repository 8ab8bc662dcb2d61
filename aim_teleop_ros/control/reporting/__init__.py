"""What control reports after a tick: the status, its explanation, and the view that senders get."""
