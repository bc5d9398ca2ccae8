"""Job shops and flow shops."""
