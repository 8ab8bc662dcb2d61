"""A stand-in for a Jazzy that apt has installed. `.ci/install-stock` builds it."""
