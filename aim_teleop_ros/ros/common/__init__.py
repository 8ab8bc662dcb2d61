"""What the nodes are built from: topics in and out, parameters, tf and the control thread."""
