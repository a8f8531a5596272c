# shellcheck shell=bash

# make_image FILE NAME FOLDER... -- UMOCI-CONFIG-OPTION...: writes an OCI archive, with one layer for each folder.
make_image() (
  file=$1 name=$2 scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  shift 2
  image=$scratch/layout:image
  umoci init --layout "$scratch/layout"
  umoci new --image "$image"
  while [[ $1 != -- ]]; do
    tar -C "$1" --owner=0 --group=0 --numeric-owner -cf "$scratch/layer.tar" .
    umoci raw add-layer --image "$image" "$scratch/layer.tar"
    shift
  done
  umoci config --image "$image" "${@:2}"
  umoci gc --layout "$scratch/layout"
  # containerd imports the image under the first name, and other tools look for the tag.
  jq -c --arg name "$name" --arg tag "${name##*:}" \
    '.manifests[0].annotations = {"io.containerd.image.name": $name, "org.opencontainers.image.ref.name": $tag}' \
    "$scratch/layout/index.json" >"$scratch/index.json"
  mv "$scratch/index.json" "$scratch/layout/"
  tar -C "$scratch/layout" --owner=0 --group=0 -cf "$file" oci-layout index.json blobs
)
