"""Whether the arms may move at all: the emergency stop, the watchdog and the supervisor."""
