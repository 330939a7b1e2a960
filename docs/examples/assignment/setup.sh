#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The zip's files are in /autograder/source.
set -euo pipefail
cd /autograder

# The image's own Python may be older than treehood needs, so uv fetches one.
apt-get update
apt-get install -y python3-venv
python3 -m venv tools
tools/bin/pip install uv
tools/bin/uv venv --python 3.12 venv
tools/bin/uv pip install --python venv/bin/python source/treehood-*.whl
