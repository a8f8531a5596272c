package io.blockwire.target.fuzz;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.Secrets;
import io.blockwire.wire.auth.AuthException;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.auth.Secret;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The fuzz harness for the target's NVMe code. It acts as hosts that connect over TCP and RDMA. An input is a sequence
 * of {@link FuzzStep}s, and the first byte of each selects an {@link Action}. It runs on one thread.
 */
public final class NvmeFuzzer {
    static final FuzzedTarget TARGET = new FuzzedTarget("nvme+tcp", "nvme+rdma");

    private static final int MAX_QUEUES = 5;
    private static final int AUTH_PROTOCOL = 0xE901_0100;
    private static final Credentials CREDENTIALS =
            new Credentials(Secret.of(FuzzStep.of(Secrets.HOST)), Secret.of(FuzzStep.of(Secrets.TARGET)), null, null);

    // Bits of the byte that selects a transport. On TCP, bits 1 and 2 are the digests, and bits 3 and 4 the data
    // alignment.
    private static final int RDMA = 1;
    private static final int DIGESTS = 6;

    private final List<NvmeFuzzConnection> queues = new ArrayList<>();
    private NvmeFuzzConnection queue;
    private String host = Capsule.HOST;
    private int cntlid;
    private boolean batching;

    private enum Action {
        OPEN,
        COMMAND,
        PDU,
        BYTES,
        AUTHENTICATE,
        SWITCH,
        /** Toggles whether the harness waits after each step of the input until the target is idle. */
        TOGGLE_BATCHING,
        IGNORE_R2TS,
        WAIT,
        CLOSE
    }

    /** How far the harness sets up a new queue before the input's own steps take over. */
    private enum InitialState {
        CONNECTED,
        INITIALISED,
        ADMIN,
        IO,
        DISCOVERY,
        WITH_SECRET
    }

    private NvmeFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> TARGET.runInput(() -> steps.forEach(new NvmeFuzzer()::runStep)));
    }

    private void runStep(FuzzStep step) {
        Action action = step.oneOf(Action.values());
        switch (queue == null ? Action.OPEN : action) {
            case OPEN -> open(step.u8(), step.oneOf(InitialState.values()), step);
            case COMMAND -> {
                NvmeFuzzConnection.SglMode sglMode = step.oneOf(NvmeFuzzConnection.SglMode.values());
                int length = step.u8() << 16 | step.u16();
                queue.send(step.take(64), sglMode, length, step.rest());
            }
            case PDU -> queue.writePdu(step.u8(), step.u8(), step.take(step.u8()), step.rest());
            case BYTES -> queue.write(step.rest());
            case AUTHENTICATE -> authenticate(step.u8(), step.u8(), step);
            case SWITCH -> queue = queues.get(step.u8() % queues.size());
            case TOGGLE_BATCHING -> batching = !batching;
            case IGNORE_R2TS -> queue.answersR2ts = !queue.answersR2ts;
            case WAIT -> TARGET.advance(Duration.ofMillis(200L * step.u8()));
            case CLOSE -> {
                TARGET.remove(queue);
                queues.remove(queue);
                queue = queues.isEmpty() ? null : queues.getLast();
            }
        }
        if (!batching) {
            TARGET.settle();
        }
    }

    /**
     * Opens an NVMe queue and sets it up as far as {@code state}. For CONNECTED, the rest of the step is RDMA private
     * data. For the states that send a Connect command, the rest is edits to that command.
     */
    private void open(int transport, InitialState state, FuzzStep step) {
        if (queues.size() == MAX_QUEUES) {
            return;
        }
        int qid = state == InitialState.IO ? queues.size() : 0;
        queue = (transport & RDMA) == 0
                ? new NvmeFuzzConnection(TARGET, new RawPdus((transport & DIGESTS) >> 1, 4 << (transport >> 3 & 3)))
                : new NvmeFuzzConnection(
                        TARGET,
                        state == InitialState.CONNECTED ? step.rest() : RawRdmaQueue.privateData(0, qid, 16, 15));
        queues.add(queue);
        TARGET.add(queue);
        if (state != InitialState.CONNECTED) {
            queue.initialise();
            TARGET.settle();
        }
        if (state == InitialState.CONNECTED || state == InitialState.INITIALISED) {
            return;
        }
        host = state == InitialState.IO
                ? host
                : state == InitialState.WITH_SECRET ? FuzzedTarget.NQN_WITH_SECRET : Capsule.HOST;
        String subsystem = state == InitialState.DISCOVERY ? Capsule.DISCOVERY : Export.DEFAULT_NQN;
        byte[] connect = step.patch(Capsule.connect(qid, 15, qid == 0 ? 20_000 : 0)
                .append(Capsule.connectData(qid == 0 ? 0xFFFF : cntlid, subsystem, host))
                .toBytes());
        NvmeFuzzConnection.SglMode sglMode =
                (transport & RDMA) == 0 ? NvmeFuzzConnection.SglMode.IN_CAPSULE : NvmeFuzzConnection.SglMode.BUFFER;
        queue.send(connect, sglMode, 1024, Arrays.copyOfRange(connect, 64, connect.length));
        TARGET.settle();
        if (state != InitialState.IO) {
            cntlid = queue.result & 0xFFFF;
            run(Capsule.setCc(RawRdmaQueue.ENABLE).toBytes(), 0, new byte[0]);
        }
    }

    private void run(byte[] command, int length, byte[] data) {
        queue.send(command, NvmeFuzzConnection.SglMode.BUFFER, length, data);
        TARGET.settle();
    }

    /**
     * Runs a valid DH-HMAC-CHAP transaction, except that {@code step} supplies edits to one of the host's messages.
     * {@code changed} is that message's number.
     */
    private void authenticate(int group, int changed, FuzzStep step) {
        DhchapHost.MessageChannel channel = new DhchapHost.MessageChannel() {
            private int sent;

            @Override
            public void send(byte[] valid) {
                byte[] message = sent == changed % 4 ? step.patch(valid) : valid;
                if (sent++ == 0) {
                    // Offer mostly the null DH group and never a large one, so that arithmetic does not slow the
                    // fuzzer.
                    Arrays.fill(message, 42, 72, (byte) (group == 1 ? 1 : group == 2 ? 9 : 0));
                }
                run(Capsule.of(0x7F, 0x05, AUTH_PROTOCOL, message.length).toBytes(), message.length, message);
            }

            @Override
            public byte[] receive() {
                run(Capsule.of(0x7F, 0x06, AUTH_PROTOCOL, 4096).toBytes(), 4096, new byte[0]);
                byte[] message = queue.data(4096);
                message[9] &= 1; // also no large group if the buffer holds bytes that the target did not write
                return message;
            }
        };
        try {
            new DhchapHost(CREDENTIALS, host, Export.DEFAULT_NQN).authenticate(channel);
        } catch (AuthException expected) {
            TARGET.settle();
        }
    }

    public static List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (int transport : new int[] {0, RDMA, DIGESTS | 16}) {
            byte[] admin = FuzzStep.of(Action.OPEN, transport, InitialState.ADMIN);
            byte[] io = FuzzStep.join(admin, FuzzStep.of(Action.OPEN, transport, InitialState.IO));
            adminCommands().forEach(commands -> seeds.add(FuzzStep.join(admin, commands)));
            ioCommands().forEach(commands -> seeds.add(FuzzStep.join(io, commands)));
            seeds.add(FuzzStep.join(io, reservations(transport)));
            seeds.add(FuzzStep.join(
                    FuzzStep.of(Action.OPEN, transport, InitialState.DISCOVERY),
                    command(Capsule.log(0x70, 4096), 4096)));
            seeds.add(FuzzStep.join(
                    FuzzStep.of(Action.OPEN, transport, InitialState.WITH_SECRET),
                    FuzzStep.of(Action.AUTHENTICATE, transport, 3, 0, 6, 0),
                    command(Capsule.setCc(RawRdmaQueue.ENABLE), 0),
                    FuzzStep.of(Action.OPEN, transport, InitialState.IO),
                    FuzzStep.of(Action.AUTHENTICATE, 0, 1, 0, 8, 0),
                    command(Capsule.flush(), 0)));
        }
        byte[] connect = Capsule.connect(0, 31, 0).sgl(1, 0, 1024).toBytes();
        byte[] names = Capsule.connectData(0xFFFF, Export.DEFAULT_NQN, Capsule.HOST);
        seeds.add(FuzzStep.join(
                FuzzStep.of(Action.OPEN, RDMA, InitialState.CONNECTED, RawRdmaQueue.privateData(0, 0, 32, 31)),
                FuzzStep.of(Action.BYTES, connect)));
        seeds.add(FuzzStep.join(
                FuzzStep.of(Action.OPEN, 0, InitialState.CONNECTED),
                FuzzStep.of(Action.BYTES, RawPdus.initialisation(0, 0, 0, 0, 0)),
                FuzzStep.of(Action.BYTES, RawPdus.PLAIN.pdu(4, 0, connect, names)),
                FuzzStep.of(Action.PDU, 2, 0, 16, new byte[24]),
                FuzzStep.of(Action.WAIT, 200)));
        seeds.add(FuzzStep.join(
                FuzzStep.of(Action.OPEN, 0, InitialState.ADMIN),
                FuzzStep.of(Action.OPEN, DIGESTS, InitialState.IO),
                FuzzStep.of(Action.IGNORE_R2TS),
                command(Capsule.write(0, 1), 512),
                FuzzStep.of(Action.PDU, 6, 0, 16, FuzzStep.hex("0000 0000 00000000 00010000 00000000"), new byte[256]),
                FuzzStep.of(Action.PDU, 6, 4, 16, FuzzStep.hex("0000 0000 00010000 00010000 00000000"), new byte[256]),
                FuzzStep.of(Action.CLOSE)));
        return seeds;
    }

    /**
     * Returns a step of a seed input that sends an NVMe command. If {@code length} is 0, the command's data is sent in
     * the capsule. Otherwise the data is at the start of a host buffer of {@code length} bytes.
     */
    private static byte[] command(Capsule capsule, int length) {
        NvmeFuzzConnection.SglMode sglMode = length == 0 && capsule.toBytes().length > 64
                ? NvmeFuzzConnection.SglMode.IN_CAPSULE
                : NvmeFuzzConnection.SglMode.BUFFER;
        return FuzzStep.of(Action.COMMAND, sglMode, length >> 16, length >> 8, length, capsule.toBytes());
    }

    private static List<byte[]> adminCommands() {
        return List.of(
                FuzzStep.join(IntStream.rangeClosed(0, 3)
                        .mapToObj(cns -> command(Capsule.of(0x06, 1, cns), 4096))
                        .toArray(byte[][]::new)),
                command(Capsule.of(0x86, 1, 0, 0, 9, 2 << 24), 40),
                FuzzStep.join(IntStream.of(1, 2, 4, 5, 0x0C, 0x80)
                        .mapToObj(id -> command(Capsule.log(id, 512), 512))
                        .toArray(byte[][]::new)),
                FuzzStep.join(
                        command(Capsule.of(0x09, 0, 0x07, 0x1_0001), 0),
                        command(Capsule.of(0x09, 1, 0x82, 2), 0),
                        command(Capsule.of(0x09, -1, 0x83, 1), 0),
                        command(Capsule.of(0x0A, 1, 0x83), 0),
                        command(Capsule.of(0x0A, 0, 0x81, 1), 16),
                        command(Capsule.of(0x0A, 0, 0x0F), 0)),
                FuzzStep.join(
                        command(Capsule.of(0x0C, 0).cid(1), 0),
                        command(Capsule.of(0x08, 0, 1 << 16), 0),
                        command(Capsule.of(0x18, 0), 0),
                        command(Capsule.getProperty(0), 0),
                        command(Capsule.setCc(RawRdmaQueue.ENABLE | 0x4000), 0),
                        FuzzStep.of(Action.WAIT, 120)));
    }

    private static List<byte[]> ioCommands() {
        byte[] list = FuzzStep.of(Capsule.descriptor(0x40, 0, 512, 0), Capsule.descriptor(0x40, 4096, 512, 0));
        return List.of(
                FuzzStep.join(
                        command(Capsule.write(1, 1).append(new byte[512]), 0),
                        command(Capsule.write(8, 80), 40960),
                        command(Capsule.read(0, 128), 65536),
                        FuzzStep.of(
                                Action.COMMAND,
                                NvmeFuzzConnection.SglMode.LIST,
                                0,
                                0,
                                0,
                                Capsule.read(0, 2).toBytes(),
                                list)),
                FuzzStep.join(
                        command(Capsule.discard(0, 8, 64, 1), 0),
                        command(Capsule.copy(32, 0, 4, 8, 2), 0),
                        command(Capsule.writeZeroes(0, 4).nsid(2), 0),
                        command(Capsule.flush(), 0)),
                FuzzStep.join(
                        FuzzStep.of(Action.TOGGLE_BATCHING),
                        command(Capsule.compare(0, 1).u8(1, 0x41).cid(1), 512),
                        command(Capsule.write(0, 1).u8(1, 0x42).cid(2), 512)));
    }

    /**
     * Returns input steps in which a second host, with a different host identifier, preempts the first host's
     * reservation.
     */
    private static byte[] reservations(int transport) {
        byte[] keys = FuzzStep.hex("0100000000000000 0100000000000000");
        return FuzzStep.join(
                command(Capsule.of(0x0D, 1, 0).append(FuzzStep.hex("0000000000000000 0100000000000000")), 0),
                command(Capsule.of(0x11, 1, 0x100).append(keys), 0),
                command(Capsule.of(0x0E, 1, 63, 1), 256),
                FuzzStep.of(Action.OPEN, transport, InitialState.ADMIN, 0, 64, 1),
                FuzzStep.of(Action.OPEN, transport, InitialState.IO, 0, 64, 1),
                command(Capsule.of(0x0D, 1, 0).append(FuzzStep.hex("0000000000000000 0200000000000000")), 0),
                command(Capsule.of(0x11, 1, 0x202).append(FuzzStep.hex("0200000000000000 0100000000000000")), 0),
                command(Capsule.of(0x15, 1, 1).append(FuzzStep.hex("0200000000000000")), 0));
    }
}
