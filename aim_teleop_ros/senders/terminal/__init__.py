"""The operator's terminal: keys in, and the live panel out."""
