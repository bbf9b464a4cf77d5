#!/bin/sh
# Writes the Python stubs of topk.proto. With --check, only fails if they are out of date.
#
# Stubs refuse a protobuf runtime older than their generator, so the generator is an old one and
# lives in an environment of its own. The floors in pyproject.toml match it.
set -eu
cd "$(dirname "$0")"

tools=../.venv-stubs
"${PYTHON:-python3}" -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check \
    grpcio-tools==1.66.2 mypy-protobuf==3.6.0

fresh=$(mktemp -d)
trap 'rm -r "$fresh"' EXIT
# mypy-protobuf types the service, which protoc's own .pyi output leaves out.
PATH="$PWD/$tools/bin:$PATH" "$tools/bin/python" -m grpc_tools.protoc --proto_path=. \
    --python_out="$fresh" --grpc_python_out="$fresh" \
    --mypy_out="quiet:$fresh" --mypy_grpc_out="quiet:$fresh" \
    pairwise_topk/v1/topk.proto

for stub in "$fresh"/pairwise_topk/v1/*; do
    kept=${stub#"$fresh"/}
    if [ "${1:-}" != --check ]; then
        cp "$stub" "$kept"
    elif ! cmp -s "$stub" "$kept"; then
        echo "proto/$kept is out of date: run proto/generate.sh" >&2
        exit 1
    fi
done
