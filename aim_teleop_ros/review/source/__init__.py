"""The review rules for Python source. A rule yields a `Hit` only if the code itself shows the fault."""
