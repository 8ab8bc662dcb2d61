"""The review rules for bags. They read a bag in one pass, with bounded memory."""
