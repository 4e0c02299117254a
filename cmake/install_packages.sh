#!/bin/sh
# Installs Debian packages, saying so. Fails if this system has no apt-get, or the user no right to run it.
set -eu
command -v apt-get >/dev/null || exit 1
as_root=
if [ "$(id -u)" -ne 0 ]; then
  command -v sudo >/dev/null || exit 1
  as_root=sudo
fi

echo "gpstack: installing $* with ${as_root:+sudo }apt-get"
$as_root apt-get -qq update || echo "gpstack: going on with the package lists as they are"
$as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get -qq -y -o DPkg::Lock::Timeout=120 install --no-install-recommends "$@"
