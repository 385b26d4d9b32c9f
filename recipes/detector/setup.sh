#!/bin/sh
# Make the detector's own environment, in .venv beside this file or in the folder given.
set -eu
here=$(dirname "$0")
environment=${1:-$here/.venv}
python3 -m venv "$environment"
"$environment/bin/pip" install --quiet -r "$here/requirements.txt"
echo "Ready. Train with: $environment/bin/python $here/train.py --help"
