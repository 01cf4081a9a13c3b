"""The Secrets that a workload needs on Kubernetes, from the user's own credentials."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ngcflow.catalog.credentials import IDENTITY_TOKEN, NGC_USER, Login, find_login
from ngcflow.errors import InputError, Problem, fault
from ngcflow.images.reference import NGC, ImageRef
from ngcflow.jobs.listener import Listener, OnNote
from ngcflow.jobs.request import Request
from ngcflow.jobs.secrets import ngc_key, secret_file, secret_value
from ngcflow.schedulers.kubernetes.kind import pod_scheduler_of
from ngcflow.schedulers.kubernetes.kubectl import place_of
from ngcflow.schedulers.kubernetes.manifests.pod import DEFAULT_SECRET
from ngcflow.schedulers.kubernetes.secrets import store_keys, store_logins
from ngcflow.workload.findings import Findings
from ngcflow.workload.hardware import site_of
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan, make_plan
from ngcflow.workload.serve_fields import NGC_KEY
from ngcflow.workload.site import Site
from ngcflow.workload.targets import TARGETS, named_target, site_scheduler
from ngcflow.workload.workload import Source, Workload

_USUAL_PULL_SECRET = "ngc-secret"
# Without a workload, the Secrets are those that any NIM needs.
_ANY_NIM = {"image": f"{NGC}/nim/any/model:1.0.0", "serve": True}


@dataclass(frozen=True)
class StoredSecret:
    """A Secret that was written. It holds no value."""

    name: str
    namespace: str
    keys: tuple[str, ...]
    """The names of the variables, or of the registries, that were written."""
    created: bool


def store_secrets(
    workload: Workload | Source | None = None,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    on_note: OnNote = None,
) -> list[StoredSecret]:
    """Create or update the pull secret and the key secret, for a workload or else for any NIM."""
    return store(workload, site, target, (), Listener(on_note))


def store(
    workload: Workload | Source | None,
    site: Site | Source | None,
    target: str | None,
    overrides: Iterable[Override],
    listener: Listener,
) -> list[StoredSecret]:
    request = Request(_ANY_NIM if workload is None else workload, overrides=list(overrides))
    plan = _plan(request, site, target)
    settings, image = plan.blocks["kubernetes"], plan.image
    values = _values(plan)
    registry = image.registry if isinstance(image, ImageRef) else NGC
    login = _login(registry, listener)
    if not login and not values:
        remedy = f"Export {NGC_KEY}." if registry == NGC else f"Log in with:  docker login {registry}"
        raise fault(f"there is no login for {registry}, and the workload lists no secrets.", remedy)

    place = place_of(settings)
    stored = []
    if login:
        name = settings.get("pull_secret", _USUAL_PULL_SECRET)
        listener.say(f"Using the login for {registry} from {login.origin}.")
        created = store_logins(place, name, {registry: login})
        stored.append(StoredSecret(name, place["namespace"], (registry,), created))
        if "pull_secret" not in settings:
            remedy = f"Add to the site:  kubernetes: {{pull_secret: {name}}}"
            listener.note(Problem(f"pods will not use the Secret {name} until the site names it.", remedy))
    elif image != plan.original_image:
        message = f"there is no login for the mirror {registry}, so no pull secret is written."
        listener.note(Problem(message, f"If it needs one:  docker login {registry}"))
    if values:
        name = settings.get("secret", DEFAULT_SECRET)
        created = store_keys(place, name, values)
        stored.append(StoredSecret(name, place["namespace"], tuple(values), created))
    return stored


def _values(plan: Plan) -> dict[str, str]:
    values = {}
    missing = []
    for name in plan.workload.secrets:
        value = secret_value(name)
        if not value and name == NGC_KEY:
            value = ngc_key()
        if value:
            values[name] = value.rstrip("\r\n")  # A file's last line break is dropped, as a script would.
        else:
            remedy = f"Export it, or put it in {secret_file(name)} with mode 600."
            missing.append(Problem(f"the secret {name} is not set.", remedy))
    if missing:
        raise InputError(*missing)
    return values


def _login(registry: str, listener: Listener) -> Login | None:
    login = find_login(registry)
    if login and login.user == IDENTITY_TOKEN:
        listener.note(Problem(f"the login for {registry} is an identity token, which a node cannot use."))
        return None
    key = secret_value(NGC_KEY)
    if not login and registry == NGC and key:
        return Login(NGC_USER, key.strip(), secret_file(NGC_KEY))
    return login


def _plan(request: Request, source: Site | Source | None, target: str | None) -> Plan:
    site, findings = site_of(source), Findings()
    own = None if site_scheduler(site) == "kubernetes" else TARGETS["k8s"]
    plan = make_plan(request.read(), site, named_target(target) if target else own, None, findings)
    findings.raise_errors()
    assert plan
    if plan.target.scheduler != "kubernetes":
        raise fault(
            f"{target} has no Secrets: a script reads your own variables.", "Use a Kubernetes target."
        )
    if pod_scheduler_of(plan) == "runai" and "namespace" not in plan.blocks["kubernetes"]:
        raise fault(
            "Run:ai needs a project, whose namespace has the Secrets.", "Give --set kubernetes.project=NAME"
        )
    return plan
