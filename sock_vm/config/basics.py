"""The building blocks of every YAML file's type."""

from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]{0,30}\Z")]
Level = Annotated[int, Meta(ge=0, le=5)]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]


class Strict(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a YAML file, in which an unknown key is an error."""
