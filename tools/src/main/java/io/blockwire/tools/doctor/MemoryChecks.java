package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.Sizes;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The doctor's checks of the memlock limit, huge pages and io_uring. Immutable.
 *
 * @param sys the root of sysfs
 * @param proc the root of procfs
 * @param poolBytes the total size of the buffer pools
 */
record MemoryChecks(Path sys, Path proc, long poolBytes) {
    static final String RAISE_MEMLOCK = "sudo prlimit --memlock=unlimited --pid $$";

    /**
     * Checks the memlock limit.
     *
     * @param limit in bytes; empty if unlimited
     * @param enforced whether the limit applies: there is an RDMA device, and the user is not root
     */
    Finding memlock(OptionalLong limit, boolean enforced) {
        if (limit.isEmpty() || limit.getAsLong() >= 2 * poolBytes) {
            return Finding.ok(
                    "the memlock limit is " + (limit.isEmpty() ? "unlimited" : Sizes.format(limit.getAsLong())));
        }
        return new Finding(
                enforced && limit.getAsLong() <= poolBytes ? Finding.Level.PROBLEM : Finding.Level.ADVICE,
                "this shell's memlock limit is " + Sizes.format(limit.getAsLong()) + ", and RDMA locks "
                        + Sizes.format(poolBytes) + " plus queue memory; the system service has no limit",
                RAISE_MEMLOCK);
    }

    Finding hugePages() {
        long wanted = poolBytes / MemoryMapping.HUGE_PAGE;
        Path folder = sys.resolve("kernel/mm/hugepages/hugepages-2048kB");
        long reserved =
                Platform.read(folder.resolve("nr_hugepages")).map(Long::valueOf).orElse(0L);
        if (reserved >= wanted) {
            return Finding.ok(reserved + " huge pages are reserved, of which "
                    + Platform.read(folder.resolve("free_hugepages")).orElse("0") + " are free; the buffer pools need "
                    + wanted);
        }
        // vm.nr_hugepages counts pages of the default size, which on aarch64 can be 512 MiB.
        return !MemoryMapping.hasTransparentHugePages(sys)
                ? Finding.advice(
                        "there are not enough huge pages for the buffer pools",
                        "echo " + (reserved + wanted)
                                + " | sudo tee /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages")
                : Finding.ok("the buffer pools can use transparent huge pages");
    }

    /** Checks io_uring. {@code setupError} is the reason why creating a ring failed, or empty if it succeeded. */
    Finding ioUring(Optional<String> setupError) {
        boolean disabled = !Platform.read(proc.resolve("sys/kernel/io_uring_disabled"))
                .orElse("0")
                .equals("0");
        if (setupError.isEmpty() && !disabled) {
            return Finding.ok("io_uring works");
        }
        String text = "io_uring is not available (" + setupError.orElse("to other users")
                + "), so disks are served by slower threads; ";
        if (disabled) {
            return Finding.advice(text + "a kernel setting forbids it", "sudo sysctl kernel.io_uring_disabled=0");
        } else if (Platform.read(proc.resolve("thread-self/status")).orElse("").matches("(?s).*\\nSeccomp:\\s*2.*")) {
            return Finding.advice(
                    text + "a seccomp filter forbids it, as in most containers",
                    "docker run --security-opt seccomp=unconfined ...");
        }
        return Finding.advice(
                text + "it needs Linux 5.15", "sudo apt install linux-image-$(dpkg --print-architecture)");
    }
}
