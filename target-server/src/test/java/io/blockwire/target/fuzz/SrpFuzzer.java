package io.blockwire.target.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SrpIus;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The fuzz harness for SRP's logins and information units (IUs). It acts as hosts with several channels. An input is a
 * sequence of {@link FuzzStep}s, and the first byte of each selects an {@link Action}. It runs on one thread.
 */
public final class SrpFuzzer {
    static final FuzzedTarget TARGET = new FuzzedTarget("iscsi", "srp");
    private static final int MAX_CHANNELS = 4;
    private static final int LUNS = 3;

    /** A placeholder in a descriptor, for the address and key of the host's memory, which an input cannot know. */
    private static final String MEMORY = "host memory.";

    private final List<Channel> channels = new ArrayList<>();
    private Channel channel;
    private boolean batching;

    private enum Action {
        /** Sends the step's bytes as a login. */
        LOGIN,

        /** Logs in correctly, with the flags and identifier extension that the step gives. */
        OPEN,

        IU,
        SWITCH,

        /** Toggles whether the harness waits after each step of the input until the target is idle. */
        TOGGLE_BATCHING,

        WAIT,
        CLOSE
    }

    private record Channel(FuzzHostRdmaConnection rdma) implements FuzzedTarget.HostConnection {
        @Override
        public boolean poll() {
            return rdma.receive(iu -> {
                assertThat(iu[0] & 0xFF).as("the type of the target's IU").isIn(0xC1, 0x81);
                assertThat(ByteBuffer.wrap(iu).getInt(4)).as("its credits").isBetween(0, 129);
            });
        }

        @Override
        public void close() {
            rdma.close();
        }
    }

    private SrpFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> TARGET.runInput(() -> steps.forEach(new SrpFuzzer()::runStep)));
    }

    private void runStep(FuzzStep step) {
        Action action = step.oneOf(Action.values());
        switch (channel == null && action != Action.LOGIN ? Action.OPEN : action) {
            case LOGIN -> connect(step.rest());
            case OPEN -> {
                connect(SrpIus.login("default", step.u8())
                        .putLong(32, step.u8() % 2)
                        .array());
                for (int lun = 0; lun < LUNS; lun++) { // clears the unit attentions
                    channel.rdma.send(SrpIus.command(lun, ScsiInitiator.TEST_UNIT_READY, 0, new byte[0])
                            .array());
                }
            }
            case IU -> send(step.rest());
            case SWITCH -> channel = channels.get(step.u8() % channels.size());
            case TOGGLE_BATCHING -> batching = !batching;
            case WAIT -> TARGET.advance(Duration.ofMillis(200L * step.u8()));
            case CLOSE -> {
                TARGET.remove(channel);
                channels.remove(channel);
                channel = channels.isEmpty() ? null : channels.getLast();
            }
        }
        if (!batching) {
            TARGET.settle();
        }
    }

    private void connect(byte[] login) {
        if (channels.size() < MAX_CHANNELS) {
            channel = new Channel(TARGET.connectRdma(login));
            channels.add(channel);
            TARGET.add(channel);
        }
    }

    private void send(byte[] iu) {
        byte[] memory =
                Arrays.copyOf(SrpIus.descriptor(channel.rdma.dataAddress(), channel.rdma.key(), 0), MEMORY.length());
        channel.rdma.send(new String(iu, StandardCharsets.ISO_8859_1)
                .replace(MEMORY, new String(memory, StandardCharsets.ISO_8859_1))
                .getBytes(StandardCharsets.ISO_8859_1));
    }

    private static byte[] iu(ByteBuffer iu) {
        return FuzzStep.of(Action.IU, iu.array());
    }

    private static byte[] descriptor(int length) {
        return ByteBuffer.wrap(FuzzStep.of(MEMORY, new byte[4]))
                .putInt(12, length)
                .array();
    }

    public static List<byte[]> seeds() {
        byte[] first = FuzzStep.of(Action.OPEN, SrpIus.IMMEDIATE, 0);
        byte[] further = FuzzStep.of(Action.OPEN, SrpIus.IMMEDIATE | SrpIus.MULTI_CHANNEL, 0);
        String write = ScsiInitiator.cdb("8a00", 0, 2);
        List<byte[]> pieces = List.of(descriptor(700), descriptor(0), descriptor(324));
        byte[] longRead =
                iu(SrpIus.command(0, ScsiInitiator.cdb("8800", 0, 4096), SrpIus.DIRECT_IN, descriptor(2 << 20))
                        .putLong(8, 5));
        byte[] register = ByteBuffer.allocate(24).putLong(8, 1).array();
        return List.of(
                FuzzStep.join(
                        FuzzStep.of(
                                Action.LOGIN,
                                SrpIus.login("default", SrpIus.IMMEDIATE)
                                        .putShort(48, (short) 80)
                                        .array()),
                        iu(SrpIus.testUnitReady()),
                        iu(SrpIus.immediate(0, write, 80, new byte[1024]))),
                FuzzStep.join(
                        first,
                        iu(SrpIus.command(0, write, SrpIus.DIRECT_OUT, descriptor(1024))),
                        iu(SrpIus.immediate(0, ScsiInitiator.cdb("9300", 8, 300), 68, new byte[512])),
                        iu(SrpIus.command(0, "12 01 83 00ff", SrpIus.DIRECT_IN, descriptor(255)))),
                FuzzStep.join(
                        first,
                        iu(SrpIus.indirect(0, write, SrpIus.INDIRECT_OUT, pieces)),
                        iu(SrpIus.indirect(0, ScsiInitiator.cdb("8800", 0, 2), SrpIus.INDIRECT_IN, pieces))),
                FuzzStep.join(
                        first,
                        further,
                        FuzzStep.of(Action.TOGGLE_BATCHING),
                        longRead,
                        longRead,
                        iu(SrpIus.testUnitReady().put(29, (byte) 2)),
                        iu(SrpIus.taskManagement(SrpIus.ABORT_TASK, 0, 5)),
                        FuzzStep.of(Action.SWITCH, 0),
                        iu(SrpIus.taskManagement(SrpIus.LU_RESET, 0, 0)),
                        FuzzStep.of(Action.CLOSE),
                        first),
                FuzzStep.join(
                        first,
                        iu(SrpIus.immediate(0, "5f 06 00 0000 00000018", 68, register)),
                        further,
                        iu(SrpIus.command(0, "5e 03 0000000000 0400", SrpIus.DIRECT_IN, descriptor(1024))),
                        FuzzStep.of(Action.WAIT, 160),
                        iu(SrpIus.bare(0x41)),
                        iu(SrpIus.bare(3))));
    }
}
