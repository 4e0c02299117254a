# shellcheck shell=bash
# The README's test command.
sh cmake/quickstart.sh test
