# shellcheck shell=bash
# Prepares and boots the guest: Debian's kernel over a read-only view of this machine's files, with no outside network.

GUEST_TIMEOUT=${LAB_TIMEOUT:-5400}
KERNEL_DIR=$CACHE/kernel

# Debian's kernel comes without Linux's software iWARP, so it is built from Debian's source.
build_siw() {
  local dir=$CACHE/siw headers=linux-headers-$KERNEL module=$KERNEL_DIR/lib/modules/$KERNEL/extra/siw.ko parts
  [[ ! -f $module ]] || return 0
  install_packages make gcc libelf1
  update_package_lists
  echo "Building siw"
  mapfile -t parts < <(apt-cache depends "$headers" | awk '/Depends: linux-(headers|kbuild)/ { print $2 }')
  rm -rf "$dir"
  unpack_packages "$dir" "$KERNEL_SOURCE_PACKAGE" "$headers" "${parts[@]}"
  tar -xf "$dir/usr/src/$KERNEL_SOURCE_PACKAGE.tar.xz" -C "$dir" --strip-components=4 "$KERNEL_SOURCE_PACKAGE/drivers/infiniband/sw/siw"
  sed -i "s|/usr/src/|$dir/usr/src/|" "$dir/usr/src/$headers/Makefile"
  make -s -j"$(nproc)" -C "$dir/usr/src/$headers" M="$dir/siw" CONFIG_RDMA_SIW=m CONFIG_DEBUG_INFO_BTF_MODULES= modules \
    >"$OUT/siw-build.log" 2>&1 ||
    die "building siw failed; see $OUT/siw-build.log"
  install -D -m 644 "$dir/siw/siw.ko" "$module"
  /sbin/depmod -b "$KERNEL_DIR" "$KERNEL"
  rm -rf "$dir"
}

fetch_kernel() {
  local image
  if [[ ! -f $KERNEL_DIR/release ]]; then
    update_package_lists
    image=$(apt-cache depends "$KERNEL_PACKAGE" | awk '/Depends: linux-image/ { print $2; exit }')
    echo "Fetching $image"
    rm -rf "$KERNEL_DIR"
    unpack_packages "$KERNEL_DIR" "$image"
    [[ -d $KERNEL_DIR/lib ]] || ln -s usr/lib "$KERNEL_DIR/lib"
    /sbin/depmod -b "$KERNEL_DIR" "${image#linux-image-}"
    echo "${image#linux-image-}" >"$KERNEL_DIR/release"
  fi
  KERNEL=$(<"$KERNEL_DIR/release")
}

make_initramfs() {
  local dir=$OUT/initramfs module name
  mkdir -p "$dir"/{bin,modules}
  cp /bin/busybox "$dir/bin/"
  cp "$LAB/lib/guest-init" "$dir/init"
  /sbin/modprobe -d "$KERNEL_DIR" -S "$KERNEL" --all --show-depends virtio_pci 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    name=$(basename "${module%.xz}")
    xz -dcf "$module" >"$dir/modules/$name"
    echo "$name" >>"$dir/modules/order"
  done
  printf '%s\n' "$OUT" "$LAB/lib/guest-main" "$KERNEL_DIR" >"$dir/paths"
  (cd "$dir" && find . | cpio --quiet -o -H newc) >"$OUT/initramfs.cpio"
  rm -r "$dir"
}

# QEMU sometimes runs a stale translation of code that Linux has patched, and the guest dies of a breakpoint that has
# been removed. That is not Blockwire's fault, so a new guest runs the scenarios that have no result yet.
run_guest() {
  local boot
  make_initramfs
  for boot in 1 2 3; do
    echo "Booting Linux $KERNEL under emulation"
    boot_guest "$boot"
    [[ $(grep -m 1 'Oops: ' "$OUT/console-$boot.log") == *'Oops: int3'* ]] || break
    echo "The emulator has crashed the guest"
  done
}

# Five-level paging, protection keys, bytewise copies (erms, fsrm) and address randomisation only slow the emulation.
# The guest has two NUMA nodes with a CPU each, and a NIC on the second. A single NIC on a hub stalls, so there are two.
boot_guest() {
  timeout --foreground "$GUEST_TIMEOUT" qemu-system-x86_64 \
    -machine q35 -accel tcg,thread=multi -cpu max,la57=off,pku=off,erms=off,fsrm=off \
    -smp "$((2 * POLLERS)),sockets=2" -m 12G -nodefaults -display none -no-reboot \
    -object memory-backend-ram,id=m0,size=6G -numa "node,nodeid=0,cpus=0-$((POLLERS - 1)),memdev=m0" \
    -object memory-backend-ram,id=m1,size=6G -numa "node,nodeid=1,cpus=$POLLERS-$((2 * POLLERS - 1)),memdev=m1" \
    -kernel "$KERNEL_DIR/boot/vmlinuz-$KERNEL" -initrd "$OUT/initramfs.cpio" \
    -append "console=ttyS0 loglevel=5 oops=panic panic=-1 mitigations=off init_on_alloc=0 norandmaps log_buf_len=4M" \
    -serial "file:$OUT/console-$1.log" -chardev stdio,id=out,signal=on -serial chardev:out \
    -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=${OUT//,/,,},mount_tag=out,security_model=none" \
    -device pxb-pcie,id=expander,bus_nr=128,numa_node=1,bus=pcie.0 \
    -device pcie-root-port,id=port1,bus=expander,chassis=1 -device pcie-root-port,id=port2,bus=expander,chassis=2 \
    -netdev hubport,id=n1,hubid=0 -device virtio-net-pci,netdev=n1,bus=port1,romfile= \
    -netdev hubport,id=n2,hubid=0 -device virtio-net-pci,netdev=n2,bus=port2,romfile= \
    </dev/null 2>"$OUT/qemu-$1.log" | sed -u 's/\r$//' ||
    echo "lab: the guest failed or ran out of time; see $OUT/qemu-$1.log and console-$1.log" >&2
}
