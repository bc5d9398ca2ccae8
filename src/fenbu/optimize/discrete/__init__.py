"""Methods for binary, categorical and integer variables."""
