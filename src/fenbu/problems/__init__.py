"""Ready problems with their solvers, and problems with known optima to test methods on."""

from fenbu.problems.binary import BinaryProblem, chain, hiff, ising, labs, maxsat, nk, onemax, trap
from fenbu.problems.neural import NeuralNetwork
from fenbu.problems.packing.bins import BinPacking
from fenbu.problems.packing.knapsack import Knapsack
from fenbu.problems.problem import Problem, Solution
from fenbu.problems.reading import read, read_all
from fenbu.problems.shops.flow import FlowShop
from fenbu.problems.shops.job import JobShop
from fenbu.problems.tsp.problem import TSP

__all__ = [
    "TSP",
    "BinPacking",
    "BinaryProblem",
    "FlowShop",
    "JobShop",
    "Knapsack",
    "NeuralNetwork",
    "Problem",
    "Solution",
    "chain",
    "hiff",
    "ising",
    "labs",
    "maxsat",
    "nk",
    "onemax",
    "read",
    "read_all",
    "trap",
]
