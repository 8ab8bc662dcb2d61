"""Rules that read a bag, in one pass and in bounded memory."""
