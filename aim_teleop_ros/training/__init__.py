"""Trains a visuomotor policy on exported datasets, with JAX. Nothing here knows a task or a part."""
