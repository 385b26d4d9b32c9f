#!/bin/sh
# Make the detector's own environment, in .venv beside this file or in the folder given.
set -eu
here=$(dirname "$0")
environment=${1:-$here/.venv}
uv="$here/../../.uv"
python3 -m venv "$uv" && "$uv/bin/pip" install -q uv
"$uv/bin/uv" venv -q --allow-existing -p "$(cat "$here/../../.python-version")" "$environment"
"$uv/bin/uv" pip install -q -p "$environment" -r "$here/requirements.txt"
echo "Ready. Train with: $environment/bin/python $here/train.py --help"
