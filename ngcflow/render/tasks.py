"""Several tasks inside one container, for when no scheduler starts them."""

from __future__ import annotations

from ngcflow.render import templates
from ngcflow.workload.plan import Plan


def starter(plan: Plan) -> str | None:
    """Bash that starts its arguments as the tasks of one node; None for a single plain task."""
    if plan.workload.mpi:
        return templates.text("mpirun", tasks=plan.tasks)
    if plan.tasks > 1:
        return templates.text(
            "tasks",
            tasks=plan.tasks,
            last=plan.tasks - 1,
            wait_all=templates.text("wait_all", before_exit=""),
        )
    return None
