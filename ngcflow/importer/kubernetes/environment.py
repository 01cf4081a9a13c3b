"""A container's variables and its command, in both of which Kubernetes fills in `$(NAME)`."""

from __future__ import annotations

import base64
import re
from contextlib import suppress

from ngcflow.importer.gap_notes import listed
from ngcflow.importer.kubernetes.objects import ApiObject, PodSource
from ngcflow.importer.section import Data, Section, text_at, writable
from ngcflow.importer.shell.gaps import MAX_LAUNCH, known, too_large
from ngcflow.importer.shell.words import is_name
from ngcflow.text import decode

_REFERENCE = re.compile(r"\$\$|\$\(([^()]{1,250})\)")
_SHORTEST_PASSWORD = 6
_WHOLE_BLANK = re.compile(r"\$\{\w+\}|<[\w./][^<>\n]{0,100}>|\{\{[^{}\n]{1,100}\}\}")


def translate(source: PodSource) -> None:
    reader = _VariableReader(source, _hide_secrets(source))
    container = source.container
    container.data["envFrom"] = [
        item.data for item in container.sections("envFrom") if not reader.read_all(item)
    ]
    container.data["env"] = [item.data for item in container.sections("env") if not reader.read_one(item)]
    reader.name_secret()

    command = container.texts("command")
    source.draft.argv = [reader.expanded(word) for word in command + container.texts("args")]
    if command:
        source.draft.fields["entrypoint"] = False


def _entries(other: ApiObject) -> dict[str, str]:
    top = Section(other.data, str(other))
    entries: dict[str, str] = {}
    for key in ("data", "stringData"):
        entries |= {name: text_at(value) for name, value in top.section(key).data.items()}
    return entries


def _hide_secrets(source: PodSource) -> set[str]:
    """So that a Secret's value is known wherever else the file has it. Returns the values."""
    values = set()
    for other in source.neighbours:
        if other.kind != "Secret":
            continue
        for name, value in _entries(other).items():
            texts = [value]
            with suppress(ValueError):
                texts.append(writable(decode(base64.b64decode(value, validate=True))).strip())
            for text in texts:
                source.draft.secrets.remember(name, text)
            values.update(texts)
    return values


class _VariableReader:
    """Each `read` returns whether it has dealt with the item. If it has not, the item goes to the patch."""

    def __init__(self, source: PodSource, in_secrets: set[str]) -> None:
        self.source = source
        self._in_secrets = in_secrets
        self.draft = source.draft
        self._values: dict[str, str] = {}
        self._secret_keys: dict[str, tuple[str, str]] = {}
        """For each variable, the Secret and the key that hold it."""

    def expanded(self, text: str) -> str:
        size = len(text)

        def value(found: re.Match[str]) -> str:
            nonlocal size
            if found[0] == "$$":
                return "$"
            filled = self._values.get(found[1], found[0])
            size += len(filled)
            if size > 2 * MAX_LAUNCH:
                raise too_large()
            return filled

        return _REFERENCE.sub(value, text)

    def read_all(self, item: Section) -> bool:
        prefix = text_at(item.data, "prefix")
        secret = self.source.find("Secret", text_at(item.data, "secretRef", "name"))
        config_map = self.source.find("ConfigMap", text_at(item.data, "configMapRef", "name"))
        if secret:
            for key in _entries(secret):
                self._add_secret(prefix + key, secret.name, key)
        elif config_map:
            for key, value in _entries(config_map).items():
                self._add(prefix + key, value)
        return bool(secret or config_map)

    def read_one(self, item: Section) -> bool:
        name = text_at(item.data, "name")
        origin = item.data.get("valueFrom")
        secret = text_at(origin, "secretKeyRef", "name")
        if secret and is_name(name):
            self._add_secret(name, secret, text_at(origin, "secretKeyRef", "key"))
            if text_at(origin, "secretKeyRef", "optional") == "true":
                self.draft.note(
                    f"{name} was optional, and is now needed.", "If unused, take it out of secrets."
                )
            return True
        value = self._value(item, origin)
        if value is not None and known(value) and is_name(name):
            self._add(name, value)
            return True
        # Only the cluster knows it, or no shell could set it.
        self.draft.env.pop(name, None)
        self._values[name] = self.draft.gaps.variable(name)
        self.draft.container_variables.add(name)
        return False

    def _value(self, item: Section, origin: Data) -> str | None:
        if origin is None:
            return self.expanded(Section(item.data, item.path).text("value"))
        config_map = self.source.find("ConfigMap", text_at(origin, "configMapKeyRef", "name"))
        if not config_map:
            return None
        return _entries(config_map).get(text_at(origin, "configMapKeyRef", "key"))

    def _add(self, name: str, value: str) -> None:
        self._secret_keys.pop(name, None)
        self.draft.explained_secrets.discard(name)
        if value in self._in_secrets and len(value) >= _SHORTEST_PASSWORD:
            value = self.draft.secrets.drop(name, value)
        value = self.draft.secrets.safe_value(name, value)
        if _WHOLE_BLANK.fullmatch(value):
            value = self.source.with_blanks(value)
        self.draft.add_variable(f"{name}={value}")
        self._values[name] = value

    def _add_secret(self, name: str, secret: str, key: str) -> None:
        self._secret_keys[name] = (secret, key)
        self._values[name] = self.draft.gaps.variable(name)
        self.draft.secrets.names.add(name)
        self.draft.explained_secrets.add(name)
        self.draft.add_variable(f"{name}={self._values[name]}")

    def name_secret(self) -> None:
        """A workload has one Secret, whose keys have the names of its variables."""
        names = {secret for secret, _ in self._secret_keys.values()}
        if len(names) == 1 and all(name == key for name, (_, key) in self._secret_keys.items()):
            self.draft.fields["kubernetes.secret"] = names.pop()
        elif names:
            places = listed(f"{name} ({secret}/{key})" for name, (secret, key) in self._secret_keys.items())
            remedy = "Export each. For Kubernetes, then store them with:  ngcflow secrets"
            self.draft.note(
                f"these are now read by name, and not from the original's Secrets: {places}.",
                remedy,
                "secrets",
            )
