# shellcheck shell=bash
# Functions that run an arm64 Java runtime under qemu-user. They need no binfmt_misc entry. The variable QEMU_PAGESIZE
# sets the size of the emulated kernel's pages.

# QEMU's default CPU has pointer authentication and SVE, which are slow to emulate.
EMULATOR=("$(command -v qemu-aarch64-static || true)" -cpu neoverse-n1)

# emulate_runtime JAVA-HOME ROOT: replaces each program of a Java runtime by a script that starts it in qemu-user, with
# the libraries under ROOT. The JVM can then start other JVMs and programs.
emulate_runtime() {
  local program
  for program in "$1"/bin/* "$1/lib/jspawnhelper"; do
    [[ $program != *.aarch64 && ! -e $program.aarch64 ]] || continue
    mv "$program" "$program.aarch64"
    printf '#!/bin/bash\nexec %s"$@"\n' "$(printf '%q ' "${EMULATOR[@]}" -L "$2" "$program.aarch64")" >"$program"
    chmod 755 "$program"
  done
}
