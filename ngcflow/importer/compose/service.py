"""The services of a Compose file, and the workload for one of them."""

from __future__ import annotations

import re
from functools import partial

from ngcflow.errors import fault
from ngcflow.importer import serving
from ngcflow.importer.compose import flags as compose_flags
from ngcflow.importer.compose import volumes
from ngcflow.importer.compose.project import ComposeProject
from ngcflow.importer.compose.words import words_of
from ngcflow.importer.definitions import Definition, leave_out_all
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.flags import Flag, values_of
from ngcflow.importer.gap_notes import listed
from ngcflow.importer.pulls import BUILT
from ngcflow.importer.runtimes import docker
from ngcflow.importer.section import Data, Section, data_of, text_at, writable
from ngcflow.importer.shell.gaps import known
from ngcflow.workload.document import YamlNode

_ASKS_FOR_GPUS = re.compile(r"'gpus?'|'nvidia'|nvidia\.com/gpu")
_DOTTED_NAME = re.compile(r"\w+(?:\.[\w-]+)+")
_OF_OTHER_SERVICES = ("depends_on", "links", "external_links", "networks", "network_mode", "volumes_from")


def definitions(node: YamlNode, folder: str | None) -> list[Definition]:
    assert isinstance(node.value, dict)
    services = node.value["services"].value
    assert isinstance(services, dict)
    found = []
    for key, service in services.items():
        name = writable(key)
        data = data_of(service)
        has_gpus = bool(_ASKS_FOR_GPUS.search(str(data)))
        translate = partial(_translate, file=node, name=name, folder=folder)
        line = service.origin.line or 1
        found.append(Definition((name,), line, "docker", text_at(data, "image"), has_gpus, translate))
    return found


def _translate(draft: WorkloadDraft, *, file: YamlNode, name: str, folder: str | None) -> None:
    project = ComposeProject(draft, data_of(file), folder)
    service = project.service(name)
    image = _image(project, service, name)
    draft.fields["name"] = name
    if known(text_at(service.data, "container_name")):
        draft.fields["name"] = service.text("container_name", name)

    flags = compose_flags.settings(service)
    flags += _ports(draft, service, on_hosts_network=Flag("network", "host") in flags)
    flags += volumes.flags_of(project, service)
    flags += _variables(project, service)
    replaces_entrypoint = "entrypoint" in service
    argv = words_of(draft, service, "entrypoint") + words_of(draft, service, "command")
    if replaces_entrypoint:
        flags.append(Flag("entrypoint", ""))
    if replaces_entrypoint and not argv:
        draft.leave_out("entrypoint", "without a command, a workload runs the image's")
    docker.translate_flags(draft, flags, [image, *argv], is_long_lived=True)

    if draft.fields.get("gpus") == 0:
        draft.remarks["gpus"] = "the service asks for none"
    _replicas(draft, service)
    _note_rest(project, service)


def _image(project: ComposeProject, service: Section, name: str) -> str:
    image = service.text("image")
    if service.take("build") is not None:
        image = image or f"{project.name}-{name}"
        project.draft.launch.image_sources[image.removesuffix(":latest")] = BUILT
        project.draft.left_out.append("build")
    if not image:
        raise fault(f"the service {name} has no image.", "If another file gives it one, import that file.")
    return image


def _ports(draft: WorkloadDraft, service: Section, *, on_hosts_network: bool) -> list[Flag]:
    flags, unread = compose_flags.ports(service)
    if on_hosts_network and values_of(flags, "publish"):
        draft.leave_out("ports", "Docker publishes none on the host's network")
        flags = [Flag("expose", flag.text) for flag in flags]
    leave_out_all(draft, unread, "a port has no such setting")
    return flags


def _variables(project: ComposeProject, service: Section) -> list[Flag]:
    """Those of `environment` win over those of the files."""
    draft = project.draft
    flags = []
    values: dict[str, str] = {}
    for file in service.sections("env_file"):
        path = file.text("path")
        text = None
        if known(path) and not file.text("format"):
            text = project.read(path)
        if text is not None:
            draft.note(f"the settings in {path} are copied into the workload.")
            values |= project.variables.entries(text, path)
        elif file.is_on("required", "true"):
            flags.append(Flag("env-file", draft.host_path(path)))
        else:
            draft.leave_out(
                f"env_file {path}", "it is optional, and was not read", "Put its variables in env."
            )

    environment = service.section("environment")
    for name in list(environment.data):
        if name in environment:
            values[name] = environment.text(name)
        elif not known(name):
            flags.append(Flag("env", name))
        else:
            values[name] = project.variables.value_of(name)
    for name, value in values.items():
        safe = draft.secrets.safe_value(name, value)
        if _DOTTED_NAME.fullmatch(name) and known(safe):
            # No shell can set it, so `env` cannot hold it.
            draft.add_option("docker.options", Flag("env", f"{name}={safe}"))
        else:
            flags.append(Flag("env", f"{name}={safe}"))
    return flags


def _replicas(draft: WorkloadDraft, service: Section) -> None:
    deploy = service.section("deploy")
    deploy.drop_if("mode", "replicated")
    count = deploy.text("replicas") or service.text("scale", "1")
    serving.set_replicas(draft, count)


def _note_rest(project: ComposeProject, service: Section) -> None:
    draft = project.draft
    networks: Data = service.data.get("networks")
    if networks in ({"default": None}, ["default"]):
        service.take("networks")
    others = [key for key in _OF_OTHER_SERVICES if service.take(key)]
    remedy = "Start any service that it needs, and give it that one's address in place of its name."
    leave_out_all(draft, others, "a workload is one container", remedy)
    leave_out_all(draft, service.unread(), "a workload has no such setting")
    from_file = sorted(project.variables.used & project.variables.values.keys())
    if from_file:
        draft.note(f"these values come from .env: {listed(from_file)}.")
    project.variables.note_withheld()
    _note_options(draft)
    project.note_other_files()


def _note_options(draft: WorkloadDraft) -> None:
    names = dict.fromkeys(option.partition("=")[0] for option in draft.fields.get("docker.options", []))
    if names:
        draft.note(f"only Docker gets these, from docker.options: {listed(names)}.")
