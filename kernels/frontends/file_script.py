"""Reads a branch's table of lowerings inside its toolchain. It imports nothing of ours."""

import json
import os
import runpy
from pathlib import Path


def main() -> None:
    request = json.loads(Path("request.json").read_bytes())
    Path("table.py").write_bytes(bytes.fromhex(request["table"]))
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        module = runpy.run_path("table.py")
        if not isinstance(module.get("LOWERINGS"), dict):
            raise SystemExit("the table must define LOWERINGS, a dict from op to expression")
        expressions = {
            op: {
                f"{dtype}/{target}": entry(dtype, target) if callable(entry) else entry
                for dtype, target in request["cases"]
            }
            for op, entry in module["LOWERINGS"].items()
        }
        json.dump({"expressions": expressions, "preamble": module.get("PREAMBLE", "")}, answer)


if __name__ == "__main__":
    main()
