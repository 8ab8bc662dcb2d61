"""What is done once the drives are known: making up for their lag and sag, and bounding contact."""
