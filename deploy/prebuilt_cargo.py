#!/usr/bin/env python3
"""Stands in for cargo under maturin, and reports $BINARY as the result of the build.

maturin cannot pack a binary that it did not build. With this the wheel holds the archive's binary,
and nothing is compiled twice.
"""

import json
import os
import subprocess
import sys

if sys.argv[1] != "rustc":
    os.execvp("cargo", ["cargo", *sys.argv[1:]])

workspace = json.loads(
    subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"])
)
package = next(each for each in workspace["packages"] if each["name"] == "sleuth-cli")
artifact = {
    "reason": "compiler-artifact",
    "package_id": package["id"],
    "manifest_path": package["manifest_path"],
    "target": next(target for target in package["targets"] if target["kind"] == ["bin"]),
    "profile": {
        "opt_level": "",
        "debug_assertions": False,
        "overflow_checks": False,
        "test": False,
    },
    "features": [],
    "filenames": [os.environ["BINARY"]],
    "executable": os.environ["BINARY"],
    "fresh": True,
}
print(json.dumps(artifact))
