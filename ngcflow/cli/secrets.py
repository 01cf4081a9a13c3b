"""The command that gives a Kubernetes cluster the user's keys."""

from __future__ import annotations

from typing import Any

import click

from ngcflow.cli.output import json_option, print_columns, print_json
from ngcflow.cli.terminal import Terminal
from ngcflow.cli.workload_options import overrides, set_option, source_options
from ngcflow.jobs.request import Request
from ngcflow.remote.routing import place_of_site
from ngcflow.schedulers.kubernetes.storing import StoredSecret, store


@click.command(short_help="Store your registry login and secrets in Kubernetes.")
@source_options
@click.option(
    "-n", "--namespace", metavar="NAME", help="The namespace. The default is the site's, or else kubectl's."
)
@set_option
@json_option
def secrets(namespace: str | None, as_json: bool, **given: Any) -> None:
    """Store your registry login and a workload's secrets in a Kubernetes cluster.

    The login goes into the Secret that kubernetes.pull_secret names, and the secrets go into the one that
    kubernetes.secret names. Without a WORKLOAD, both get your NGC key.

    Other keys in those Secrets are kept, and running pods keep the old values. No value is printed or put
    on a command line.

    \b
    Examples:
      ngcflow secrets --site k8s-gpu-operator
      HF_TOKEN=... ngcflow secrets train.yaml --site mycluster
    """
    settings = list(given["settings"])
    if namespace:
        settings.append(f"kubernetes.namespace={namespace}")
    request = Request(given["workload"], given["site"], given["target"], overrides(settings, {}))
    place = place_of_site(request.site, Terminal())
    place.need_ngc_key()
    stored = place.call_without_files(_store, "stop", request=request)
    if as_json:
        print_json({"secrets": list(map(vars, stored))})
    else:
        rows = (
            [item.name, item.namespace, "created" if item.created else "updated", ", ".join(item.keys)]
            for item in stored
        )
        print_columns(["SECRET", "NAMESPACE", "ACTION", "FOR"], rows)


def _store(request: Request) -> list[StoredSecret]:
    assert not isinstance(request.target, tuple)
    return store(request.workload, request.site, request.target, request.overrides, Terminal())
