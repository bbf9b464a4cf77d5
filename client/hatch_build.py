"""Brings the generated stubs into a build. A source archive holds them already."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeStubs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if not (root / "pairwise_topk").is_dir():
            build_data["force_include"][str(root.parent / "proto/pairwise_topk")] = "pairwise_topk"
