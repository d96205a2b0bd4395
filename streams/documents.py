"""Reads the YAML and JSON files that people write: settings and scenarios."""

import json
from pathlib import Path
from typing import Any, ClassVar

import yaml

from streams.mistakes import Mistake

MAX_BYTES = 16 * 2**20
_KEPT_TAGS = {"tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"}


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for a model to convert: YAML would read `NO`, `21:00` and `+1202` as other things."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"the key {key.value} is repeated", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Mistake(f"{path} is larger than {MAX_BYTES // 2**20} MiB")
        content = path.read_bytes()
        document = json.loads(content) if path.suffix.lower() == ".json" else yaml.load(content, _TextLoader)
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; the file has no-break spaces, which YAML does not take for spaces" * ("\xa0".encode() in content)
        raise Mistake(f"{path}{line}: {error.problem}{hint}") from None
    except json.JSONDecodeError as error:
        raise Mistake(f"{path}, line {error.lineno}: {error.msg}") from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise Mistake(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Mistake(f"{path} is nested too deeply") from None
    if not isinstance(document, dict | None):
        raise Mistake(f"{path} must hold keys and values")
    return document or {}
