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

# fetch_arm64_root DIR PACKAGE...: unpacks Debian 13's packages and their dependencies. Debian 12 has no Java 25.
fetch_arm64_root() {
  fetch_trixie_root "$1" arm64 "${@:2}"
}
