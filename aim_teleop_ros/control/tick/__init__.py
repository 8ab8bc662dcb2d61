"""One control tick as data: its inputs, its outputs, its timing and its recorded form."""
