# shellcheck shell=bash
# Every way of getting gpstack into a project.
bash tests/packaging/run.sh
