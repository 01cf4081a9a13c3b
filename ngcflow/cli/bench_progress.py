"""The progress of `bench run`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ngcflow.bench.nodes.standings import has_not_started
from ngcflow.bench.report import rows
from ngcflow.bench.results import BenchRun
from ngcflow.bench.runner import ActiveRun, SweepListener
from ngcflow.cli import bench_output
from ngcflow.cli.explaining import print_refusal_diagnosis
from ngcflow.cli.terminal import Terminal
from ngcflow.errors import NgcflowError, Problem, printable

if TYPE_CHECKING:
    from rich.live import Live

_PATTERN_HINT = f"""\
  For a format of your own, give --pattern, or bench.pattern in the workload.
  Try one on this log:
    ngcflow bench parse {{job}} \\
      {bench_output.PATTERN_EXAMPLE}"""


class SweepProgress(Terminal, SweepListener):
    """On a terminal, each job has a line that is drawn again. Elsewhere, each change has a line."""

    def __init__(self, *, can_reread: bool = True) -> None:
        super().__init__()
        self._can_reread = can_reread
        self._live: Live | None = None
        self._last_status: dict[str, str] = {}
        self._refusals_shown: set[str] = set()
        self._has_suggested_a_pattern = False

    def say(self, text: str) -> None:
        self._erase()
        super().say(text)

    def note(self, *problems: Problem) -> None:
        self._erase()
        super().note(*problems)

    def point_will_fail(self, error: NgcflowError) -> None:
        super().point_will_fail(error)
        self._refusals_shown.add(str(error))

    def show_active(self, runs: Sequence[ActiveRun]) -> None:
        on_terminal = sys.stderr.isatty()
        for run in runs:
            is_new = self._last_status.get(run.title) != run.status
            fits_its_line = on_terminal and "\n" not in run.status
            if run.status and is_new and not fits_its_line:
                self.say(f"{run.title}: {run.status}")
            self._last_status[run.title] = run.status
        if runs and on_terminal:
            self._draw([printable(f"{run.title}: {_progress_text(run)}") for run in runs])
        else:
            self._erase()

    def run_refused(self, error: NgcflowError) -> None:
        message = str(error)
        if message not in self._refusals_shown:
            self._refusals_shown.add(message)
            self.say(message)
            print_refusal_diagnosis(error)

    def run_ended(self, title: str, run: BenchRun) -> None:
        assert run.measurement
        if not run.job:
            self.say(f"{title}: refused, as above.")
            return
        self.say(f"{title}: {bench_output.summary(run.measurement)}")
        if not run.measurement.steady and not has_not_started(run):
            self.say(f"  Its log:  ngcflow logs {run.job}")
        if run.measurement.outcome == "no-readings":
            self.suggest_a_pattern(run)

    def suggest_a_pattern(self, run: BenchRun) -> None:
        """It does so only once."""
        if not self._has_suggested_a_pattern:
            self._has_suggested_a_pattern = True
            self.say(_PATTERN_HINT.format(job=run.job))
            if self._can_reread:
                self.say("  With it added, the same `bench run` reads the finished runs' logs again.")

    def _draw(self, lines: list[str]) -> None:
        # rich is slow to load, and only a terminal needs it.
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if self._live is None:
            self._live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        self._live.update(Text("\n".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)

    def _erase(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def _progress_text(run: ActiveRun) -> str:
    readings, unit = run.readings()
    if readings:
        return f"{bench_output.sparkline(readings, 24)} {rows.rate_text(readings[-1])} {unit}"
    if run.status:
        return run.status.splitlines()[0]
    return "Starting."
