# shellcheck shell=bash
# The environment and options of Blockwire's JVM, shared by the launchers of a checkout and of a package.

# Outside a UTF-8 locale, the JVM cannot open a file whose name is not ASCII.
[[ ${LC_ALL:-${LC_CTYPE:-${LANG:-}}} == *[Uu][Tt][Ff]* ]] || export LC_ALL=C.UTF-8

# Without this variable, libibverbs leaks the memory of every QP and CQ of an adapter that is removed.
export RDMAV_ALLOW_DISASSOC_DESTROY=1

# The jar's manifest grants the rest of what Chronicle Bytes and the native calls need. Machine code is kept out of the
# ahead-of-time cache, because the cache may be used on another CPU.
flags=(--sun-misc-unsafe-memory-access=allow -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching)
# The compilers' thresholds are ten times the default, which start-up code does not reach, except for Blockwire's own
# methods and for those that call native functions.
# The ahead-of-time cache's profiles are not used: they would have methods compiled during the start.
flags+=(-XX:CompileThresholdScaling=10 -XX:-AOTReplayTraining -XX:CompileCommand=quiet)
for classes in io.blockwire. java.lang.invoke.LambdaForm jdk.internal.foreign.; do
  flags+=("-XX:CompileCommand=CompileThresholdScaling,$classes*::*,0.1")
done
# These keep the high thresholds: the warm-up's hosts, and the constructors that run thousands of times for a new queue.
# Compiling them early would delay the compilation of the I/O path.
for methods in 'target.warmup.*::*' 'target.*::<init>'; do
  flags+=("-XX:CompileCommand=CompileThresholdScaling,io.blockwire.$methods,1.0")
done
# The optimising compiler would inline most of the I/O path into one method, again for each caller, at 0.2 s each time.
# A branch that it had not foreseen would then send all of that method back to the interpreter. Keeping these stages
# apart makes both cost a tenth as much.
flags+=(-XX:-UseTypeSpeculation -XX:TypeProfileLevel=0)
for stage in wire.LittleEndian\$Checked::\* \
  fabric.linux.Epoll::poll fabric.linux.LibcCalls::{plain,withErrno} fabric.net.Checksum::update \
  fabric.net.FrameReader::{read,parse} fabric.nvmetcp.PduReader::{onHeader,onFrame} fabric.nvmetcp.PduWriter::send \
  fabric.rdma.{SendQueue,ReceiveBatch}::flush fabric.soft.IwarpStream::* \
  target.runtime.Poller::{work,spin,sleep,finishPass} target.{nvme.Nvme,scsi.Scsi}Command::prepare \
  target.transport.iscsi.IscsiReader::{onHeader,onFrame} target.transport.iscsi.IscsiSession::onPdu \
  target.transport.srp.SrpConnection::start target.transport.request.Connection::{admit,execute,onExecuted,onResponded} \
  target.transport.rdma.{CqGroup::dispatch,RdmaConnection::transmit} target.transport.tcp.TcpConnection::transmit \
  target.volume.VolumeIo::{lockRange,takePermits,finish}; do
  flags+=("-XX:CompileCommand=dontinline,io.blockwire.$stage")
done
# These spare each start a search through all jars, and the loading of classes and locale data that Blockwire never uses.
flags+=(-Dpicocli.disable.closures=true '-Dpicocli.converters.excludes=java.(sql|time).*')
flags+=(-Dslf4j.provider=org.slf4j.simple.SimpleServiceProvider -Dslf4j.internal.verbosity=WARN)
flags+=(-Djava.nio.channels.spi.SelectorProvider=sun.nio.ch.EPollSelectorProvider -Djava.locale.providers=HOST)
# A store of a reference marks the collector's card table, whose cache lines the pollers share. With this flag it only
# reads a mark that is already set.
flags+=(-XX:+UseCondCardMark)
# Pads the objects that a poller writes, which are marked @Contended, so that two pollers' objects share no cache line.
flags+=(-XX:-RestrictContended -XX:ContendedPaddingWidth=64)
# The JVM's own warnings and thread dumps would go to standard output, where `copy` may be writing a disk's data.
flags+=(-Xlog:all=off:stdout -Xlog:all=warning:stderr -XX:+DisplayVMOutputToStderr)
# I/O allocates nothing, so the serial collector and a small heap are enough. The heap grows as hosts connect.
heap=(-XX:+UseSerialGC -Xms64m -Xmn32m)
user_options="${BLOCKWIRE_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}"

# train_cache JAVA-HOME JAR FOLDER: makes FOLDER/cache, the JDK's ahead-of-time cache of classes, from a training run in
# that empty folder. The cache only saves time, so if it cannot be made, there is none.
train_cache() {
  env -u JAVA_TOOL_OPTIONS -u JDK_JAVA_OPTIONS -u _JAVA_OPTIONS "$1/bin/java" "${flags[@]}" "${heap[@]}" \
    "-XX:AOTCacheOutput=$3/cache" -jar "$2" rehearse "$3" </dev/null >"$3/log" 2>&1 || rm -f "$3/cache"
}

# use_cache FILE: has the JVM use that cache, unless the user has set class sharing options, which replace ours.
use_cache() {
  if [[ -s $1 && ! $user_options =~ AOTCache|AOTMode|Archive|-Xshare ]]; then
    flags+=("-XX:AOTCache=$1" "-Xlog:aot*=off,cds*=off:stderr")
  fi
}

# run_jvm JAVA-HOME JAR ARGUMENT...
run_jvm() {
  local options
  # If the user has set heap or collector options, they replace ours, with which they could conflict.
  [[ $user_options =~ \+Use[A-Za-z0-9]+GC|-Xm[snx]|HeapSize ]] || flags+=("${heap[@]}")
  read -ra options <<<"${BLOCKWIRE_JAVA_OPTS:-}"
  # A closed standard descriptor would go to the JVM's first file, which `copy` would then read or close. Standard
  # output is opened for reading, so that writing to it still fails.
  [[ -e /proc/self/fd/0 ]] || exec 0</dev/null
  [[ -e /proc/self/fd/1 ]] || exec 1</dev/null
  [[ -e /proc/self/fd/2 ]] || exec 2>/dev/null
  exec "$1/bin/java" "${flags[@]}" "${options[@]}" -jar "${@:2}"
}
