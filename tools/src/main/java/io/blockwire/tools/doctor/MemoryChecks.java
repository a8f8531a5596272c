package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.Sizes;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/** Locked memory, huge pages and io_uring. {@code poolBytes} is what the pools take in all. */
record MemoryChecks(Path sys, Path proc, long poolBytes) {
    static final String RAISE_MEMLOCK = "sudo prlimit --memlock=unlimited --pid $$";

    /** {@code limit} is empty for none. It binds where there is a device, and the user is not root. */
    Finding memlock(OptionalLong limit, boolean binds) {
        if (limit.isEmpty() || limit.getAsLong() >= 2 * poolBytes) {
            return Finding.ok(
                    "the memlock limit is " + (limit.isEmpty() ? "unlimited" : Sizes.format(limit.getAsLong())));
        }
        return new Finding(
                binds && limit.getAsLong() <= poolBytes ? Finding.Level.PROBLEM : Finding.Level.ADVICE,
                "this shell's memlock limit is " + Sizes.format(limit.getAsLong()) + ", and RDMA locks "
                        + Sizes.format(poolBytes) + " and its queues; the service has no limit",
                RAISE_MEMLOCK);
    }

    Finding hugePages() {
        long wanted = poolBytes / MemoryMapping.HUGE_PAGE;
        Path folder = sys.resolve("kernel/mm/hugepages/hugepages-2048kB");
        long all =
                Platform.read(folder.resolve("nr_hugepages")).map(Long::valueOf).orElse(0L);
        if (all >= wanted) {
            return Finding.ok(all + " huge pages are set aside, of which "
                    + Platform.read(folder.resolve("free_hugepages")).orElse("0") + " are free, and pools take "
                    + wanted);
        }
        return Platform.read(sys.resolve("kernel/mm/transparent_hugepage/enabled"))
                        .orElse("[never]")
                        .contains("[never]")
                ? Finding.advice(
                        "there are no huge pages for the pools", "sudo sysctl vm.nr_hugepages=" + (all + wanted))
                : Finding.ok("pools can have transparent huge pages");
    }

    /** {@code refusal} is why a ring could not be made, if it could not. */
    Finding ioUring(Optional<String> refusal) {
        boolean disabled = !Platform.read(proc.resolve("sys/kernel/io_uring_disabled"))
                .orElse("0")
                .equals("0");
        if (refusal.isEmpty() && !disabled) {
            return Finding.ok("io_uring works");
        }
        String text = "io_uring is not available (" + refusal.orElse("to other users")
                + "), so disks are served by slower threads; ";
        if (disabled) {
            return Finding.advice(text + "a kernel setting forbids it", "sudo sysctl kernel.io_uring_disabled=0");
        } else if (Platform.read(proc.resolve("thread-self/status")).orElse("").matches("(?s).*\\nSeccomp:\\s*2.*")) {
            return Finding.advice(
                    text + "a seccomp filter forbids it, as in most containers",
                    "docker run --security-opt seccomp=unconfined ...");
        }
        return Finding.advice(text + "it needs Linux 5.15", "sudo apt install linux-image-amd64");
    }
}
