# shellcheck shell=bash disable=SC2034
# The Debian packages that the lab needs, and functions that install them.

# The programs that the scenarios run, here or in the guest, which shares this machine's files.
PEER_PACKAGES=(nvme-cli fio e2fsprogs jq iproute2 kmod librdmacm1 ibverbs-providers perl-base dmsetup lvm2
  open-iscsi libiscsi-bin sg3-utils keyutils ceph-mon ceph-osd ceph-common)
GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio xz-utils)
KERNEL_PACKAGE=linux-image-6.12-amd64
KERNEL_SOURCE_PACKAGE=linux-source-6.12

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_package_lists() {
  [[ -n ${lists_updated:-} ]] || as_root apt-get update -qq
  lists_updated=1
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || die "the lab needs Debian 12, and these packages: ${missing[*]}"
  echo "Installing ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_packages DIR PACKAGE...: downloads and unpacks packages without installing them, so this machine keeps its
# kernel.
unpack_packages() {
  local dir=$1 deb
  shift
  mkdir -p "$dir/debs"
  (cd "$dir/debs" && apt-get download -qq -o APT::Sandbox::User=root "$@")
  for deb in "$dir"/debs/*.deb; do dpkg-deb -x "$deb" "$dir"; done
  rm -r "$dir/debs"
}

# use_private_apt DIR RELEASE ARCHITECTURE: points this shell's apt at another release or architecture of the Debian
# archive that this machine uses. apt keeps its state in DIR and sees no package as installed. Call it in a subshell.
use_private_apt() {
  local archive
  update_package_lists
  # shellcheck disable=SC2016 # apt expands it
  archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)
  [[ -n $archive ]] || die "this machine's apt has no Debian archive among its sources; run this on Debian"
  mkdir -p "$1"/{lists,archives}/partial
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $2 main" >"$1/sources.list"
  printf '%s\n' "Dir::Etc::SourceList \"$1/sources.list\";" 'Dir::Etc::SourceParts "/dev/null";' \
    "Dir::State::Lists \"$1/lists\";" 'Dir::State::status "/dev/null";' "Dir::Cache \"$1\";" \
    "APT::Architecture \"$3\";" "APT::Architectures { \"$3\"; };" 'APT::Sandbox::User "root";' >"$1/apt.conf"
  export APT_CONFIG=$1/apt.conf
  apt-get update -qq
}

# fetch_libiscsi DIR: unpacks Debian 13's libiscsi, and the C library that it needs. Debian 12's libiscsi crashes over
# iSER, with any target.
fetch_libiscsi() (
  [[ ! -e $1/usr/bin/iscsi-test-cu ]] || exit 0
  echo "Fetching Debian 13's libiscsi"
  rm -rf "$1"
  use_private_apt "$1/apt" trixie amd64
  unpack_packages "$1" libc6/trixie libiscsi7/trixie libiscsi-bin/trixie
  rm -r "$1/apt"
)

# unpack_trixie DIR ARCHITECTURE PACKAGE...: unpacks Debian 13's packages and their dependencies into a new DIR, and lists
# them in DIR/var/lib/dpkg/status. Python is left out: xfsprogs depends on it, but only for xfs_scrub_all.
unpack_trixie() (
  root=$1 architecture=$2
  shift 2
  rm -rf "$root"
  use_private_apt "$root/apt" trixie "$architecture"
  printf 'Package: %s\nStatus: install ok installed\nVersion: 3\nArchitecture: %s\nMulti-Arch: allowed\n\n' \
    python3 "$architecture" python3-dbus "$architecture" >"$root/apt/status"
  apt-get install -qq -y --download-only --no-install-recommends -o "Dir::State::status=$root/apt/status" "$@" >/dev/null
  mkdir -p "$root/var/lib/dpkg"
  for deb in "$root"/apt/archives/*.deb; do
    dpkg-deb -x "$deb" "$root"
    printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$deb")" >>"$root/var/lib/dpkg/status"
  done
  rm -r "$root/apt"
)

# fetch_trixie_root DIR ARCHITECTURE PACKAGE...: unpacks Debian 13's packages and their dependencies, unless DIR has them
# already.
fetch_trixie_root() (
  root=$1 architecture=$2
  shift 2
  [[ $(cat "$root/packages" 2>/dev/null) != "$*" ]] || exit 0
  echo "Fetching Debian 13's $* for $architecture"
  unpack_trixie "$root" "$architecture" "$@"
  ln -s usr/lib "$root/lib"
  # The host's kernel follows a link, so an absolute one would lead out of the folder.
  find "$root" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfn "$root$(readlink "$link")" "$link"
  done
  echo "$*" >"$root/packages"
)

# fetch_kubernetes DIR: installs Kubernetes, etcd, Helm and grpcurl from conda-forge into DIR/bin, unless they are there.
fetch_kubernetes() {
  [[ ! -f $1/complete ]] || return 0
  command -v micromamba >/dev/null || die "the Kubernetes tests need micromamba, to install from conda-forge"
  echo "Fetching Kubernetes"
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
    kubernetes-{server,node,client}=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16 grpcurl >/dev/null
  touch "$1/complete"
}
