"""Ways in from other libraries: `fenbu.integrations.optuna` and `fenbu.integrations.scipy`."""
