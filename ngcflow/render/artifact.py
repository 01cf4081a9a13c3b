"""What rendering gives."""

from __future__ import annotations

from dataclasses import dataclass

from ngcflow.errors import Problem


@dataclass(frozen=True)
class Artifact:
    """A script or a manifest that stands alone."""

    text: str
    target: str
    filename: str
    """A fitting name for it, such as train.sbatch."""
    notes: tuple[Problem, ...] = ()
    """What the user should know: fields that this target does not enforce, and likely mistakes."""

    @property
    def executable(self) -> bool:
        return self.text.startswith("#!")
