# shellcheck shell=bash
# Functions that unpack Debian's arm64 packages into a private folder. They install nothing on this machine.

# shellcheck source=../lab/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lab/lib/packages.sh"

# fetch_arm64_headers DIR PACKAGE...: unpacks packages of this machine's own release, without their dependencies.
fetch_arm64_headers() (
  # shellcheck source=/dev/null
  source /etc/os-release
  use_private_apt "$1/apt" "$VERSION_CODENAME" arm64
  unpack_packages "$@"
  rm -r "$1/apt"
)

# fetch_arm64_root DIR PACKAGE...: unpacks Debian 13's packages and their dependencies, unless DIR has them already.
# Debian 12 has no Java 25.
fetch_arm64_root() (
  root=$1
  shift
  [[ $(cat "$root/packages" 2>/dev/null) != "$*" ]] || exit 0
  echo "Fetching Debian 13's $* for arm64"
  rm -rf "$root"
  use_private_apt "$root/apt" trixie arm64
  apt-get install -qq -y --download-only --no-install-recommends "$@" >/dev/null
  for deb in "$root"/apt/archives/*.deb; do dpkg-deb -x "$deb" "$root"; done
  rm -r "$root/apt"
  ln -s usr/lib "$root/lib"
  # The host's kernel follows a link, so an absolute one would lead out of the folder.
  find "$root" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfn "$root$(readlink "$link")" "$link"
  done
  echo "$*" >"$root/packages"
)
