"""The domains: how each writes an action for the model, and what its observations look like."""

from scenario_compiler.domains.base import Domain, Unfit
from scenario_compiler.domains.screens import Android, Desktop, Web
from scenario_compiler.domains.search import Search
from scenario_compiler.domains.shells import Swe, Terminal

DOMAINS = {domain.name: domain for domain in (Domain(), Search(), Terminal(), Swe(), Web(), Desktop(), Android())}

__all__ = ["DOMAINS", "Domain", "Unfit"]
