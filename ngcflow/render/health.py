"""How a service that runs from a script is watched: on its own node, where no firewall hides it."""

from __future__ import annotations

from ngcflow.render import shell, templates
from ngcflow.render.environment import LOOPBACK
from ngcflow.render.script import indented
from ngcflow.workload.plan import Plan


def listening_at(plan: Plan) -> tuple[str | None, int]:
    """The service's address and port on its node. No address means that it listens on all of them."""
    assert plan.service
    port = plan.service.port
    if plan.shares_network:
        if plan.takes_address and not port.is_public:
            return plan.address, port.container
        return None, port.container
    if not plan.scheduler.uses_runtimes:
        # No runtime publishes the port, so it is the container's own.
        return None, port.container
    if port.is_public:
        return None, port.host
    return port.address or LOOPBACK, port.host


def watcher(plan: Plan) -> str:
    """Bash that notes each change of a service's health in its record. It is empty for any other job."""
    if not plan.service:
        return ""
    address, port = listening_at(plan)
    if plan.service.health == "tcp":
        request = templates.text("ask_tcp")
    else:
        request = templates.text("ask_http", path=shell.quote(plan.service.health))
    host = (address or LOOPBACK).strip("[]")
    return templates.text("watch_health", host=host, port=port, ask=request)


def watcher_of_a_free_port(plan: Plan) -> list[str]:
    """For a node, where others' servers may run. It goes before the job, whose `port_check` then ends it."""
    if not plan.service:
        return []
    address, port = listening_at(plan)
    host = (address or LOOPBACK).strip("[]")
    return [
        "port_is_taken=''",
        f"if (exec 3<>/dev/tcp/{host}/{port}) 2>/dev/null; then",
        "  port_is_taken=yes # and what listens there would pass for this server",
        "else",
        *indented(watcher(plan).splitlines()),
        "fi",
    ]


def port_check(plan: Plan) -> list[str]:
    if not plan.service:
        return []
    _, port = listening_at(plan)
    message = f"Address already in use: port {port} of $HOSTNAME. Choose another serve.port."
    return [f'[[ ! $port_is_taken ]] || {{ echo "{message}" >&2; exit 125; }}']
