"""Input devices that work a `Driver`, beside the keyboard."""
