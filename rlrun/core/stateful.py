"""The mark of an object whose attributes belong in a checkpoint. `rlrun.core.state` does the saving."""

from __future__ import annotations

from typing import Any, ClassVar


class Stateful:
    """Assigning an attribute declares it as state.

    Modules, tensors, arrays, random generators, numbers, strings, other `Stateful` objects, and lists and dicts of
    these are saved. Functions and frozen dataclasses (settings) are constants, and are passed over. Anything else is
    refused, so nothing is lost silently. Names in `transient`, and names that start with `_`, are not saved.
    """

    transient: ClassVar[tuple[str, ...]] = ()
    optional: ClassVar[tuple[str, ...]] = ()
    """Names that the checkpoints of an earlier release lack."""

    def get_state(self) -> dict[str, Any]:
        """What to save. Override this and `set_state` together, where saving every attribute would not do."""
        skipped = {name for cls in type(self).__mro__ for name in vars(cls).get("transient", ())}
        return {name: value for name, value in vars(self).items() if name[0] != "_" and name not in skipped}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` gave. Modules, and tensors and arrays of the same shape, are already filled."""
        vars(self).update(state)
