"""What a package needs to add a domain, a built-in or an effect. A model back end needs only `scenario.models`."""

from scenario.runtime.answerers import Exact
from scenario.runtime.domain import Domain
from scenario.runtime.stores import Store
from scenario_compiler.analysis.builtins import builtin
from scenario_compiler.core.errors import Fault, Unfit
from scenario_compiler.effects import Shape, Takeover
from scenario_compiler.effects.calls import Reply

__all__ = ["Domain", "Exact", "Fault", "Reply", "Shape", "Store", "Takeover", "Unfit", "builtin"]
