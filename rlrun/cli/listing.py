"""`rlrun list`."""

from __future__ import annotations

import json

from rlrun.config import catalog
from rlrun.config.arguments import Parser

_BY_ID = {
    "atari": "any ALE game, by env.id: ALE/Seaquest-v5, say",
    "gym": "any other, by env.id: a Gymnasium id, module:Class or file.py:Class",
}
_PARTS = {"Networks": "network", "Optimizers": "optimizer", "Buffers": "buffer", "Bonuses": "bonus"}


def main(words: list[str]) -> int:
    parser = Parser("rlrun list", description="Show the built-in algorithms, environments, presets and recipes.")
    parser.add_argument("--json", action="store_true", help="print the same as JSON")
    as_json, listing = parser.parse_args(words).json, catalog.listing()
    if as_json:
        print(json.dumps(listing, indent=2))
        return 0
    print("Algorithms (algo=)")
    for name, algo in listing["algorithms"].items():
        print(f"  {name:<26}{algo['about']}")
        print(f"  {'':<26}actions: {'; '.join(listing['action_spaces'][kind] for kind in algo['actions'])}")
        has, lacks = ([name for name, works in algo["features"].items() if works is side] for side in (True, False))
        print(f"  {'':<26}with: {', '.join(['Dict observations', *has])}; not: {', '.join(lacks)}")
        if algo["presets"]:
            print(f"  {'':<26}presets: {', '.join(algo['presets'])}")
    print("  What an algorithm takes works together, except hindsight with n-step or priorities.")
    print("  Memory is network=lstm. An image inside a Dict is flattened, and meets no convolution.")
    print("\nRecipes (recipe=)")
    for name, recipe in listing["recipes"].items():
        print(f"  {name:<26}{recipe['about']}")
    print("\nEnvironments (env=)")
    for name, env in listing["environments"].items():
        print(f"  {name:<26}{env['id'] or _BY_ID[name]}")
    print()
    for title, group in _PARTS.items():
        print(f"{title} ({group}=): {', '.join(listing[title.lower()])}")
    return 0
