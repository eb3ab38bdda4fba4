"""A layout in the making."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cxkit._core.types import Array
from cxkit.io._assembly.roles import Roles, joint_codes, references
from cxkit.io._assembly.times import Times
from cxkit.io._cells.column import Column
from cxkit.io._layout import Layout, ambiguous
from cxkit.io._proposal.clock import is_row_number, repeats_time
from cxkit.io._table import Table, listed

#: A refusal offers no more readings than this.
_MOST_OFFERED = 8


@dataclass
class Draft:
    """`roles` start as those of the user's `layout`, and fill up. `spare` columns are accounted for without one."""

    table: Table
    layout: Layout
    roles: Roles
    notes: list[str]
    times: Times | None = None
    spare: set[Column] = field(default_factory=set)

    @property
    def free(self) -> list[Column]:
        """The columns that are not yet accounted for."""
        taken = self.roles.taken | self.spare
        return [column for column in self.table.columns if column not in taken]

    @property
    def unexplained(self) -> list[Column]:
        """Those of them that do not just repeat the time."""
        return [column for column in self.free if not repeats_time(column, self.times)]

    @property
    def clock(self) -> Times | None:
        """The times, unless they only number the rows."""
        time = self.roles.time
        return None if not time or (self.layout.time is None and is_row_number(time[0])) else self.times

    @property
    def trial(self) -> Array | None:
        return joint_codes(self.roles.trial) if self.roles.trial else None

    def leave_out(self, columns: list[Column], why: str) -> None:
        self.spare |= set(columns)
        if columns and self.layout.column is None:
            self.notes.append(f"Left out {listed((column.name for column in columns), 5)} ({why}).")

    def refusal(self, cause: str, readings: Mapping[str, Mapping[str, Any]]) -> ValueError:
        """Each reading has the options that ask for it, with lists of columns for the roles."""

        def written(options: Mapping[str, Any]) -> Layout:
            fields: dict[str, Any] = {
                name: references(self.table, value) if isinstance(value, list) else value
                for name, value in options.items()
            }
            return Layout(**fields)

        return ambiguous(cause, {phrase: written(readings[phrase]) for phrase in list(readings)[:_MOST_OFFERED]})
