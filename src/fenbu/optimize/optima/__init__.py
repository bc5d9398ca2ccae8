"""Finding every optimum of a function of real variables."""
