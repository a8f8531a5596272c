# shellcheck shell=bash
# Makes the container images of the Kubernetes scenarios.
# shellcheck source=../../packaging/oci.sh
source "$ROOT/tools/packaging/oci.sh"

# Builds Blockwire's images. With LAB_CSI_TOOLS, it also wraps the sidecars and busybox in images, in OUT/images.
build_images() {
  local name tag
  install_packages containerd runc umoci
  echo "Building the images"
  "$ROOT/tools/packaging/images" >>"$OUT/build.log" 2>&1 || die "building the images failed; see $OUT/build.log"
  [[ -n ${LAB_CSI_TOOLS:-} ]] || return 0
  install_packages containernetworking-plugins dnsmasq-base busybox-static
  mkdir -p "$OUT/images/root/bin"
  cp /bin/busybox "$OUT/images/root/bin/"
  for name in sh sleep cat df dd md5sum sync mv; do ln -s busybox "$OUT/images/root/bin/$name"; done
  make_image "$OUT/images/busybox.oci.tar" localhost/busybox:lab "$OUT/images/root" -- --config.env PATH=/bin \
    --config.cmd sleep --config.cmd 86400
  sed -nE 's/^    (csi-[a-z-]+): (v.*)/\1 \2/p' "$ROOT/tools/csi/chart/values.yaml" | while read -r name tag; do
    rm -r "$OUT/images/root" && mkdir "$OUT/images/root"
    cp "$LAB_CSI_TOOLS/$name" "$OUT/images/root/"
    make_image "$OUT/images/$name.oci.tar" "localhost/$name:$tag" "$OUT/images/root" -- --config.entrypoint "/$name"
  done
}
