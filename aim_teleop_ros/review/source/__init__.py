"""Rules that read Python source. Each yields a `Hit` only where the text itself decides."""
