"""How to reach the ports of a job that runs elsewhere."""

from __future__ import annotations

import re
import shlex

from ngcflow.launch.backends._batch import user_name
from ngcflow.launch.records import Record
from ngcflow.launch.states import Job


def ways_in(record: Record, job: Job) -> list[str]:
    if record.scheduler not in ("slurm", "pbs") or not job.node or job.state != "running":
        return []
    # The first of a list such as gpu[07-09,12].
    node, user = re.sub(r"\[(\d+)[^\]]*\]", r"\1", job.node).split(",")[0], user_name()
    return [
        f"To reach port {port} from your own machine:  "
        + shlex.join(
            ["ssh", "-J", f"{user}@{record.host}", "-L", f"{port}:localhost:{port}", f"{user}@{node}"]
        )
        for port in record.ports
    ]
