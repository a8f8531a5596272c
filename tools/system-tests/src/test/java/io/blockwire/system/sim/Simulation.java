package io.blockwire.system.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.SoftProvider;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.Subject;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One seed: two hosts load one target through faults. Then all is mended, read back and closed. */
final class Simulation {
    private static final long MS = 1_000_000;
    private static final int FAULTS = 12;
    private static final int TIMEOUT_MS = 6000;

    /** Everything that happened, with its time. */
    final List<String> trace = new ArrayList<>();

    private final RandomGenerator random;
    private final Scheduler scheduler;
    private final SoftProvider provider;
    private final Server server;
    private final Cable cable;
    private final Path folder;
    private final List<Workload> workloads = new ArrayList<>();
    private final List<AutoCloseable> hostParts = new ArrayList<>();
    private final Map<Integer, Long> heldUntilNs = new TreeMap<>();
    private final List<UUID> firstIdentities = new ArrayList<>();
    private final InetAddress second = InetAddress.ofLiteral("127.0.0.2");
    private boolean secondIsAway;
    private int quietSteps;
    private long stallEndsNs;

    /** The host whose image was truncated or unlinked, or -1. A seed does that once at most. */
    private int victim = -1;

    /** Whether that image has lost its data, so that its volume must be offline. */
    private boolean lost;

    private boolean unlinked;

    /** What can go wrong, beside the split reads and the late and short disk transfers that are always there. */
    enum Fault {
        HELD_COMPLETIONS,
        BROKEN_QP,
        FAILED_POST,
        TORN_SEND,
        DEVICE,
        STALLED_STREAM,
        CUT_STREAM,
        FAILED_READ,
        FAILED_WRITE,
        FAILED_SYNC,
        STALLED_DISK,
        RELOAD,
        STALLED_RELOAD,
        FULL_STATE_DISK,
        TRUNCATED_IMAGE,
        UNLINKED_IMAGE,
        KILL,
        POWER_CUT
    }

    Simulation(long seed, Path folder) throws IOException {
        this.folder = folder;
        random = new SplittableRandom(seed);
        scheduler = new Scheduler(random);
        provider = new SoftProvider(
                pick(List.of(DeviceProfile.CONNECTX, DeviceProfile.SOFT_ROCE, DeviceProfile.SIW)),
                random.nextInt(4) != 0);
        provider.addDevice(second, Numa.UNKNOWN);
        server = new Server(folder, random, provider, scheduler::nowNs);
        cable = new Cable(random, server::tcpAddress);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private void note(String event) {
        trace.add(scheduler.nowNs() / 1000 + " us: " + event);
    }

    /** Returns how many operations succeeded. */
    int run() throws Exception {
        server.start(Set.of());
        for (String host : Server.HOSTS) {
            firstIdentities.add(server.identityOf(volumeOf(Server.HOSTS.indexOf(host))));
            attach(host);
        }
        for (int i = 0; i < FAULTS; i++) {
            load(random.nextInt(30));
            inject(pick(List.of(Fault.values())));
            if (random.nextInt(3) == 0) {
                pass(someTime());
            }
        }
        load(30);
        mend();
        readBack();
        close();
        if (lost) {
            serveTheLostImageAgain();
        }
        assertThat(provider.resourceCounts().open()).as("RDMA objects").isEmpty();
        provider.close();
        return workloads.stream().mapToInt(workload -> workload.succeeded).sum();
    }

    private void attach(String name) throws Exception {
        int nsid = Server.HOSTS.indexOf(name) + 1;
        List<String> paths = new ArrayList<>(List.of(Server.RDMA.getFirst(), Server.RDMA.getLast(), cable.address()));
        Collections.shuffle(paths, random);
        String[] uris = paths.stream()
                .limit(1 + random.nextInt(3))
                .map(path -> path + "/" + Export.DEFAULT_NQN + "/" + nsid)
                .toArray(String[]::new);
        HostOptions options = HostOptions.defaults()
                .withNqn(Server.nqnOf(name))
                .withTimeout(TIMEOUT_MS)
                .withDigests(random.nextBoolean(), random.nextBoolean())
                .withSecrets(name.equals("b") ? folder.resolve(Server.SECRET_FILE) : null, null);
        Host host = new Host(options, () -> provider, false, scheduler);
        PolledQueue queue =
                call(() -> host.open(uris).openQueue(Workload.DEPTH, (long) Workload.DEPTH * Workload.SLOT_BYTES));
        hostParts.addAll(List.of(queue, host));
        workloads.add(new Workload(queue, new Model(nsid * 1_000_000L), random, event -> note(name + event)));
    }

    /** From a millisecond to longer than any timeout of a host. */
    private long someTime() {
        return random.nextLong(MS << random.nextInt(1, 14));
    }

    private void load(int operations) throws IOException {
        for (int i = 0; i < operations; i++) {
            pick(workloads).startAny();
            quietSteps = 0;
            for (int steps = random.nextInt(8); steps > 0; steps--) {
                step();
            }
        }
    }

    private void inject(Fault fault) throws IOException {
        note(fault.name());
        List<Integer> qps = provider.faults().queuePairs();
        switch (fault) {
            case HELD_COMPLETIONS -> {
                if (!qps.isEmpty()) {
                    int qp = pick(qps);
                    provider.faults().setStalled(qp, true);
                    heldUntilNs.put(qp, scheduler.nowNs() + someTime());
                }
            }
            case BROKEN_QP -> provider.faults().failQueuePair(qps.isEmpty() ? 0 : pick(qps));
            case FAILED_POST -> provider.faults().failNextPost();
            case TORN_SEND -> provider.faults().interruptNextSend();
            case DEVICE -> setSecondAway(!secondIsAway);
            case STALLED_STREAM -> cable.stall(scheduler.nowNs() + someTime());
            case CUT_STREAM -> cable.cutOne();
            case FAILED_READ -> server.drives.failNext(DiskOp.Kind.READ);
            case FAILED_WRITE -> server.drives.failNext(DiskOp.Kind.WRITE);
            case FAILED_SYNC -> server.drives.failNext(DiskOp.Kind.SYNC);
            case STALLED_DISK -> server.drives.stallNext(someTime());
            case RELOAD -> note(server.reload(true));
            case STALLED_RELOAD -> {
                note(server.reloadWithStall());
                stallEndsNs = scheduler.nowNs() + someTime();
            }
            case FULL_STATE_DISK -> {
                server.state.full = !server.state.full;
                server.state.ledgerFails = random.nextBoolean();
            }
            case TRUNCATED_IMAGE, UNLINKED_IMAGE -> harmAnImage(fault == Fault.UNLINKED_IMAGE);
            default -> crash(fault == Fault.POWER_CUT);
        }
    }

    private static String imageOf(int host) {
        return Server.HOSTS.get(host) + ".img";
    }

    private static String volumeOf(int host) {
        return "default/" + (host + 1);
    }

    /** The model goes on as it was, so a read that returns the zeroes of a truncated image fails the seed. */
    private void harmAnImage(boolean unlinks) throws IOException {
        int host = random.nextInt(Server.HOSTS.size());
        Medium medium = server.media.get(imageOf(host));
        if (victim >= 0 || random.nextBoolean() || server.drives.isWritingEndOf(medium)) {
            return;
        }
        victim = host;
        unlinked = unlinks;
        lost = !unlinks;
        if (unlinks) {
            Files.delete(folder.resolve(imageOf(host)));
        } else {
            medium.setLength(random.nextInt(Medium.BLOCKS));
        }
    }

    /** It stays offline when it has its length again, and gets a new identity when it is accepted. */
    private void serveTheLostImageAgain() {
        if (!unlinked) {
            server.media.get(imageOf(victim)).setLength(Medium.BLOCKS);
        }
        server.start(Set.of());
        assertThat(server.identityOf(volumeOf(victim))).as("the lost volume").isNull();
        server.stop();
        server.start(Set.of(volumeOf(victim)));
        assertThat(server.identityOf(volumeOf(victim))).isNotNull().isNotIn(firstIdentities);
        server.stop();
    }

    private void setSecondAway(boolean away) {
        if (away && !secondIsAway) {
            provider.removeDevice(second);
        } else if (!away && secondIsAway) {
            provider.addDevice(second, Numa.UNKNOWN);
        }
        secondIsAway = away;
    }

    private void crash(boolean ofPower) {
        provider.faults().queuePairs().forEach(provider.faults()::failQueuePair);
        cable.cutAll();
        server.kill();
        if (ofPower) {
            cutPower();
        }
        setSecondAway(false);
        lost |= unlinked;
        server.start(IntStream.range(0, Server.HOSTS.size())
                .filter(host -> ofPower && !isLost(host))
                .mapToObj(Simulation::volumeOf)
                .collect(Collectors.toSet()));
    }

    private boolean isLost(int host) {
        return lost && host == victim;
    }

    private void cutPower() {
        server.media.values().forEach(medium -> medium.cutPower(random));
        workloads.forEach(workload -> workload.model.onPowerCut());
    }

    /** Everything takes a turn. While nothing happens, the clock takes longer and longer strides. */
    private void step() throws IOException {
        scheduler.step();
        boolean busy = cable.step(scheduler.nowNs());
        busy |= random.nextInt(8) != 0 && server.step() > 0;
        for (Workload workload : hostParts.isEmpty() ? List.<Workload>of() : workloads) {
            busy |= workload.poll() > 0;
        }
        for (int qp : List.copyOf(heldUntilNs.keySet())) {
            if (heldUntilNs.get(qp) <= scheduler.nowNs()) {
                heldUntilNs.remove(qp);
                provider.faults().queuePairs().stream()
                        .filter(number -> number == qp)
                        .forEach(_ -> provider.faults().setStalled(qp, false));
            }
        }
        if (scheduler.nowNs() >= stallEndsNs) {
            server.endStalls();
        }
        quietSteps = busy ? 0 : quietSteps + 1;
        scheduler.advance(20_000L << Math.min(quietSteps, 10));
    }

    private void pass(long ns) throws IOException {
        long end = scheduler.nowNs() + ns;
        while (scheduler.nowNs() < end) {
            step();
        }
    }

    private void until(String what, BooleanSupplier condition) throws IOException {
        long start = scheduler.nowNs();
        while (!condition.getAsBoolean()) {
            if (scheduler.nowNs() - start > 5 * TIMEOUT_MS * MS) {
                throw new AssertionError("it never happens that " + what);
            }
            step();
        }
    }

    private <T> T call(Callable<T> work) throws Exception {
        Future<T> result = scheduler.start(work);
        until("a call returns", result::isDone);
        return result.get();
    }

    private void awaitIdle() throws IOException {
        until("all operations end", () -> workloads.stream().allMatch(Workload::isIdle));
    }

    private void mend() throws IOException {
        note("mended");
        setSecondAway(false);
        server.drives.heal();
        server.state.full = false;
        server.endStalls();
        cable.mend();
        heldUntilNs.replaceAll((_, _) -> 0L);
        until("the first configuration is taken", () -> !server.reload(false).equals("refused"));
        if (lost) {
            pass(2000 * MS);
            assertThat(server.identityOf(volumeOf(victim)))
                    .as("the lost volume, after 2 s")
                    .isNull();
            assertThat(folder.resolve(imageOf(victim)).toFile().length()).isLessThan(Medium.BLOCKS * Medium.BLOCK);
        }
        awaitIdle();
    }

    /** Now nothing may fail, but for all on a volume that is lost. */
    private void readBack() throws IOException {
        for (Workload workload : workloads) {
            int before = workload.failed;
            workload.read(0, 0, Medium.BLOCKS / 2);
            workload.read(1, Medium.BLOCKS / 2, Medium.BLOCKS / 2);
            workload.write(2, 0, 8);
            awaitIdle();
            assertThat(workload.failed)
                    .as("failed operations")
                    .isEqualTo(before + (isLost(workloads.indexOf(workload)) ? 3 : 0));
        }
    }

    /** What a target holds when it stops in order survives a cut of power. */
    private void close() throws Exception {
        List<AutoCloseable> parts = List.copyOf(hostParts);
        hostParts.clear();
        call(() -> {
            for (AutoCloseable part : parts) {
                part.close();
            }
            return parts;
        });
        until("the initiator's threads end", () -> scheduler.threads() == 0);
        until(
                "the target lets go of its hosts",
                () -> server.counters().rows(Subject.CONNECTION).isEmpty());
        cable.close();
        boolean safe = server.stop();
        if (unlinked && !lost) {
            assertThat(safe).as("a clean stop that loses an image").isFalse();
        } else {
            assertThat(safe || server.media.values().stream().anyMatch(Medium::syncHasFailed))
                    .as("a clean stop")
                    .isTrue();
        }
        workloads.stream().filter(_ -> safe).forEach(workload -> workload.model.onFlushed(workload.model.now()));
        cutPower();
        for (int i = 0; i < workloads.size(); i++) {
            if (isLost(i)) {
                continue;
            }
            Model model = workloads.get(i).model;
            Medium medium = server.media.get(imageOf(i));
            IntStream.range(0, Medium.BLOCKS).forEach(block -> model.check(block, medium.read(block), model.now()));
        }
    }
}
