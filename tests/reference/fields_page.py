"""The fields of workloads and sites, from the tables that read them."""

from ngcflow.workload import common_fields
from ngcflow.workload.blocks import BLOCK_NAMES
from ngcflow.workload.kinds import FieldSet, ListOf, MapOf
from ngcflow.workload.site_fields import SITE
from ngcflow.workload.workload_fields import WORKLOAD
from tests.reference import GENERATED

NAME = "fields.md"
INTRODUCTION = f"""\
# Fields

{GENERATED}

These are the fields of a [workload](../workloads.md) and of a [site](../sites.md). A description gives the
default, where there is one. A list of one item needs no brackets. Keys that start with `x-` are ignored.
Editors can use the JSON Schemas of a [workload](../schemas/workload.json) and a [site](../schemas/site.json).
"""
# Nobody writes these by hand, so their keys are only named.
WRITTEN_BY_RUN = ("frozen", "installed", "installed_by_point")
TYPE_OF_KIND = {
    common_fields.DURATION: "duration",
    common_fields.SIZE: "size",
    common_fields.SIZE_OR_NONE: "size",
    common_fields.HOST_PATH: "path",
    common_fields.TEXT: "string",
    common_fields.NAME: "string",
    common_fields.OPTIONS: "list",
}
TYPE_IN_YAML = {"array": "list", "object": "mapping"}


def type_in_schema(schema):
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(type_in_schema, schema["anyOf"])))
    types = schema["type"]
    if isinstance(types, str):
        types = [types]
    if {"string", "number", "boolean"} <= set(types):
        return "string"  # Whatever is written is taken as text.
    return " or ".join(dict.fromkeys(TYPE_IN_YAML.get(name, name) for name in types))


def type_of(kind):
    if kind in TYPE_OF_KIND:
        return TYPE_OF_KIND[kind]
    if isinstance(kind, ListOf):
        return "list"
    if isinstance(kind, (MapOf, FieldSet)):
        return "mapping"
    return type_in_schema(kind.schema())


def keys_in(schema):
    """The fixed keys of a mapping, or of the mappings in a list or under the user's own keys."""
    if "properties" in schema:
        return schema["properties"]
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if inner and keys_in(inner):
            return keys_in(inner)
    return {}


def entry(name, field, *, with_keys=True, remark=""):
    lines = [f"- `{name}` ({type_of(field.kind)}{remark}): {field.meaning}"]
    if with_keys:
        for key, schema in keys_in(field.kind.schema()).items():
            lines.append(f"  - `{key}` ({type_in_schema(schema)}): {schema['description']}")
    return lines


def is_section(name, field):
    return isinstance(field.kind, FieldSet) and name not in WRITTEN_BY_RUN


def workload_sections():
    lines = ["## Workload", ""]
    for name, field in WORKLOAD.fields.items():
        if not is_section(name, field) and name not in WRITTEN_BY_RUN:
            lines += entry(name, field)
    for name, field in WORKLOAD.fields.items():
        if is_section(name, field) and name not in BLOCK_NAMES:
            lines += ["", f"### {name}", "", field.meaning, ""]
            for key, inner in field.kind.fields.items():
                lines += entry(key, inner)
    lines += ["", "### Written by run", "", "The schema describes the keys of these.", ""]
    for name in WRITTEN_BY_RUN:
        lines += entry(name, WORKLOAD.fields[name], with_keys=False)
    return lines


def site_section():
    lines = ["## Site", ""]
    for name, field in SITE.fields.items():
        if name not in BLOCK_NAMES:
            # The keys of a partition are the site's own, and those of a mount are the workload's.
            lines += entry(name, field, with_keys=name not in ("partitions", "queues", "mounts"))
    return lines


def block_sections():
    lines = [
        "## Schedulers and runtimes",
        "",
        "A workload or a site may hold each of these blocks. Other targets ignore it.",
    ]
    for block in BLOCK_NAMES:
        in_workload = WORKLOAD.fields[block].kind.fields
        in_site = SITE.fields[block].kind.fields
        lines += ["", f"### {block}", ""]
        for name, field in {**in_workload, **in_site}.items():
            remark = ""
            if name not in in_workload:
                remark = ", sites only"
            elif name not in in_site:
                remark = ", workloads only"
            lines += entry(name, field, remark=remark)
    return lines


def text():
    return "\n".join([INTRODUCTION, *workload_sections(), "", *site_section(), "", *block_sections(), ""])
