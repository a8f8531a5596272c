# shellcheck shell=bash
# How Blockwire's JVM is run, from a checkout and from a package.

# In any other locale the JVM cannot name a file with a letter outside ASCII.
[[ ${LC_ALL:-${LC_CTYPE:-${LANG:-}}} == *[Uu][Tt][Ff]* ]] || export LC_ALL=C.UTF-8

# Without it libibverbs keeps the memory of every QP and CQ that was on an adapter when that was removed.
export RDMAV_ALLOW_DISASSOC_DESTROY=1

# The jar's manifest grants the rest of what Chronicle Bytes and the native calls need. Machine code stays out of the
# ahead-of-time cache, as that may be used on another CPU.
flags=(--sun-misc-unsafe-memory-access=allow -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching)
# The optimising compiler waits ten times as long as usual. I/O still gets it within a second, and start-up never does.
flags+=(-XX:Tier4InvocationThreshold=50000 -XX:Tier4MinInvocationThreshold=6000 -XX:Tier4CompileThreshold=150000 -XX:Tier4BackEdgeThreshold=400000)
# I/O makes no garbage, so the plainest collector and a small heap do. It grows as hosts connect.
heap=(-XX:+UseSerialGC -Xms64m -Xmn32m)
theirs="${BLOCKWIRE_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}"

# run_jvm JAVA-HOME JAR ARGUMENT...
run_jvm() {
  local options
  # What the user says of the heap replaces ours, which the JVM would find in conflict with it.
  [[ $theirs =~ \+Use[A-Za-z0-9]+GC|-Xm[snx]|HeapSize ]] || flags+=("${heap[@]}")
  read -ra options <<<"${BLOCKWIRE_JAVA_OPTS:-}"
  exec "$1/bin/java" "${flags[@]}" "${options[@]}" -jar "${@:2}"
}
