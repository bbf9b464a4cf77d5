"""Stands in for the kubelet: turns a rendered pod into a command that runs on this machine."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

# The image has `topk` on its PATH.
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@dataclass
class Container:
    spec: dict
    command: list[str]
    env: dict[str, str]


def materialise(release, pod, folder, addresses):
    """Writes the pod's volumes under `folder`, and resolves its command and environment.

    Only the mount paths and the given in-cluster `addresses` are replaced.
    """
    (spec,) = pod["spec"]["containers"]
    secret_volumes = {
        volume["name"]: volume["secret"]["secretName"]
        for volume in pod["spec"].get("volumes", [])
        if "secret" in volume
    }
    replacements = dict(addresses)
    for mount in spec["volumeMounts"]:
        local = folder / mount["name"]
        local.mkdir(parents=True, exist_ok=True)
        replacements[mount["mountPath"]] = str(local)
        if secret := secret_volumes.get(mount["name"]):
            for key, text in release.secret(secret).items():
                (local / key).write_text(text)

    env = {}
    for variable in spec["env"]:
        if "valueFrom" in variable:
            source = variable["valueFrom"]["secretKeyRef"]
            secret = release.secret(source["name"])
            if source["key"] in secret or not source.get("optional"):
                env[variable["name"]] = secret[source["key"]]
        else:
            env[variable["name"]] = _replace(variable["value"], replacements)

    replacements |= {f"$({name})": value for name, value in env.items()}
    words = [*spec.get("command", ["topk"]), *spec.get("args", [])]
    return Container(spec, [_replace(word, replacements) for word in words], env | {"PATH": PATH})


def _replace(text, replacements):
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda m: replacements[m[0]], text)
