"""Searching under constraints, whose values come back beside the objective's."""
