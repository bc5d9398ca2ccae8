"""Black-box optimisation: the driver, and the methods that it runs."""
