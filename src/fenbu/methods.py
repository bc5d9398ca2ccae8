"""Search methods with their settings, and the parts to build your own from."""

from fenbu.optimize.auto import Auto
from fenbu.optimize.cmaes.methods import CMAES, SepCMAES
from fenbu.optimize.continuous.adaptive import Adaptive
from fenbu.optimize.continuous.descent import QuasiNewton
from fenbu.optimize.continuous.recipes import EGNA, EMNA, AMaLGaM, CauchyEDA, MixtureEDA
from fenbu.optimize.continuous.screening import ScreenedCMAES
from fenbu.optimize.discrete.compact import CGA
from fenbu.optimize.discrete.gomea import GOMEA
from fenbu.optimize.discrete.pyramid import P3
from fenbu.optimize.discrete.recipes import BMDA, BOA, COMIT, EBNA, ECGA, HBOA, LFDA, MOA
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.eda.recipes import MIMIC, PBIL, UMDA
from fenbu.optimize.eda.replacement import Elitist, Generational, Population, RestrictedTournament
from fenbu.optimize.eda.selection import Tournament, Truncation
from fenbu.optimize.improve import Improved, LocalSearch
from fenbu.optimize.islands.method import Islands
from fenbu.optimize.method import Context, Method, Search
from fenbu.optimize.mixed.strategy import MixedCMAES
from fenbu.optimize.permutation.recipes import EHBSA, NHBSA, MallowsEDA, PlackettLuceEDA
from fenbu.optimize.permutation.templates import TemplateEDA
from fenbu.optimize.restarts import BIPOP, IPOP

__all__ = [
    "BIPOP",
    "BMDA",
    "BOA",
    "CGA",
    "CMAES",
    "COMIT",
    "EBNA",
    "ECGA",
    "EDA",
    "EGNA",
    "EHBSA",
    "EMNA",
    "GOMEA",
    "HBOA",
    "IPOP",
    "LFDA",
    "MIMIC",
    "MOA",
    "NHBSA",
    "P3",
    "PBIL",
    "UMDA",
    "AMaLGaM",
    "Adaptive",
    "Auto",
    "CauchyEDA",
    "Context",
    "Elitist",
    "Generational",
    "Improved",
    "Islands",
    "LocalSearch",
    "MallowsEDA",
    "Method",
    "MixedCMAES",
    "MixtureEDA",
    "PlackettLuceEDA",
    "Population",
    "QuasiNewton",
    "RestrictedTournament",
    "ScreenedCMAES",
    "Search",
    "SepCMAES",
    "TemplateEDA",
    "Tournament",
    "Truncation",
]
