"""How a runtime starts one container."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from ngcflow.images.reference import ImageRef
from ngcflow.render.container import ContainerCommand
from ngcflow.render.context import JobContext
from ngcflow.render.shell import Expr


class RuntimeRenderer(ABC):
    @abstractmethod
    def container(self, context: JobContext) -> ContainerCommand:
        """The command that starts one container. What it cannot honour goes into the context's findings."""


class ImageHeader(NamedTuple):
    """Where an image file tells its own size, in little-endian numbers of eight bytes."""

    offset: int
    fields: tuple[str, ...]
    """`length`, after `start` if the data does not start at 0."""


class ImageFileRenderer(RuntimeRenderer):
    """For a runtime that has an `image_suffix`: it runs an image from one file in the cache."""

    header: ImageHeader

    @abstractmethod
    def choose_compression(self, compressor: str | None) -> list[str]:
        """Statements for both commands below. Without a `compressor`, it is the runtime's own."""

    def withhold_ngc_key(self) -> list[str]:
        """Statements before a pull from any other registry, for a program that would offer the key there."""
        return []

    @abstractmethod
    def pull_command(self, image: ImageRef, machine: str | None, output: Expr) -> str:
        """The command that makes the file from a registry, for a `machine` other than this one if given."""

    @abstractmethod
    def convert_command(self, image: ImageRef, name: str, output: Expr) -> str:
        """The command that makes the file from the local Docker daemon, which knows the image as `name`."""
