"""Several searches side by side, on regions of the space or on all of it."""
