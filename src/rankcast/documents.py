"""YAML documents that people edit, with errors that name the key."""

from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from rankcast.errors import RankcastError

Model = TypeVar("Model", bound=BaseModel)


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which hides an edit to the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise RankcastError(f"{source}{line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise RankcastError(f"{source}: not valid YAML: {error}") from error


def validated(model: type[Model], document: object, source: str, context: object = None) -> Model:
    try:
        return model.model_validate(document, context=context)
    except ValidationError as error:
        plain = {"extra_forbidden": "unknown key", "missing": "missing"}
        problems = [
            f"{'.'.join(str(part) for part in problem['loc'] if part != '[key]')}: "
            + plain.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()
        ]
        raise RankcastError(f"{source}: {'; '.join(line.removeprefix(': ') for line in problems)}") from error
