package io.blockwire.tools.bench.result;

import io.blockwire.fabric.linux.Platform;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntToLongFunction;

/** A thread's resource usage: user and system CPU time, context switches and page faults. Immutable. */
record ThreadUsage(long userNs, long systemNs, long contextSwitches, long majorFaults, long minorFaults) {
    static final ThreadUsage NONE = new ThreadUsage(0, 0, 0, 0, 0);

    /** Field indexes in /proc/thread-self/stat, where 0 is the field after the command name. */
    private static final int MINFLT_FIELD = 7;

    private static final int MAJFLT_FIELD = 9;

    static ThreadUsage ofThisThread() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        List<String> stat = List.of(Platform.read(Path.of("/proc/thread-self/stat"))
                .orElse("")
                .replaceFirst("(?s).*\\) ", "")
                .split(" ", -1));
        IntToLongFunction field = index -> index < stat.size() ? Long.parseLong(stat.get(index)) : 0;
        long contextSwitches = Platform.read(Path.of("/proc/thread-self/status"))
                .orElse("")
                .lines()
                .filter(line -> line.contains("ctxt_switches"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
        long user = threads.getCurrentThreadUserTime();
        return new ThreadUsage(
                user,
                threads.getCurrentThreadCpuTime() - user,
                contextSwitches,
                field.applyAsLong(MAJFLT_FIELD),
                field.applyAsLong(MINFLT_FIELD));
    }

    ThreadUsage plus(ThreadUsage other) {
        return combine(other, 1);
    }

    ThreadUsage minus(ThreadUsage other) {
        return combine(other, -1);
    }

    private ThreadUsage combine(ThreadUsage other, int sign) {
        return new ThreadUsage(
                userNs + sign * other.userNs,
                Math.max(0, systemNs + sign * other.systemNs),
                contextSwitches + sign * other.contextSwitches,
                majorFaults + sign * other.majorFaults,
                minorFaults + sign * other.minorFaults);
    }
}
