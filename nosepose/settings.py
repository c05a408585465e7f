"""Finding the kit's config files, and checking options against their types."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from nosepose.errors import InputError

_PACKAGE = Path(__file__).parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package once installed, beside it in a checkout."""

Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Item = TypeVar("Item")
Several = Annotated[Sequence[Item], Field(min_length=1)]
AnyModel = TypeVar("AnyModel", bound=BaseModel)
Constructor = TypeVar("Constructor", bound=Callable[..., None])


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def group_files(group: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONF / group).glob("*.yaml"))}


def validate(kind: type[AnyModel], config: Mapping[str, Any], *section: str) -> AnyModel:
    try:
        return kind.model_validate(dict(config))
    except ValidationError as error:
        problem = error.errors()[0]
        path = ".".join(map(str, [*section, *problem["loc"]]))
        value = "" if isinstance(problem["input"], dict) else f"={problem['input']}"
        raise InputError(f"{path}{value}: {problem['msg'].removeprefix('Value error, ')}") from None


def parameters(kind: type) -> dict[str, inspect.Parameter]:
    """A class's named arguments, with those that it passes on to its bases."""
    found: dict[str, inspect.Parameter] = {}
    for base in kind.__mro__:
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            _, *own = inspect.signature(constructor).parameters.values()
            found = {
                p.name: p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
            } | found
            if not any(p.kind == p.VAR_KEYWORD for p in own):
                break
    return found


def checked_options(
    known: Mapping[str, inspect.Parameter], given: dict[str, Any]
) -> dict[str, Any]:
    """A model's `given` arguments as the types that their annotations ask for."""
    fields: dict[str, Any] = {
        name: (_type_of(parameter), ...) for name, parameter in known.items() if name in given
    }
    config = Section.model_config | ConfigDict(arbitrary_types_allowed=True)
    return dict(validate(create_model("Options", __config__=config, **fields), given, "model"))


def _type_of(parameter: inspect.Parameter) -> Any:
    """An annotation that is only text belongs to a user's class, and is not checked."""
    unknown = parameter.annotation is parameter.empty or isinstance(parameter.annotation, str)
    return Any if unknown else parameter.annotation


def checked(constructor: Constructor) -> Constructor:
    """Hold a model's arguments to their annotations, in Python as on the command line."""
    signature = inspect.signature(constructor)

    @wraps(constructor)
    def construct(self: object, *args: Any, **kwargs: Any) -> None:
        _, *given = signature.bind(self, *args, **kwargs).arguments.items()
        constructor(self, **checked_options(signature.parameters, dict(given)))

    return cast(Constructor, construct)
