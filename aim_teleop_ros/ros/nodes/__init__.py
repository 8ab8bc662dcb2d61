"""One module for each node or executable. They hold no logic of their own."""
