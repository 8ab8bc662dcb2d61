"""Input devices that work a `TeleopClient`, beside the keyboard."""
