package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateStore;
import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * The fuzz harness for the records (files of saved state) in the state folder. The first byte of an input selects the
 * {@link Kind} of record, which is then read by the same code as at the target's start. The harness runs on one thread.
 */
public final class StateFuzzer {
    private static final ScratchFolder SCRATCH = new ScratchFolder();
    private static final UUID VOLUME = UUID.fromString("7d444840-9dc0-41d1-b245-5ffdce74fad2");

    private enum Kind {
        VOLUMES,
        RESERVATIONS,
        SYNC
    }

    private StateFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            try {
                parse(steps.getFirst());
            } catch (InputException e) {
                assertThat(e.getMessage()).isNotBlank();
            }
        });
    }

    private static void parse(FuzzStep step) {
        switch (step.oneOf(Kind.values())) {
            case VOLUMES -> readRecord("volumes", step, IdentityStore::load);
            case RESERVATIONS ->
                readRecord(
                        "reservations-" + VOLUME,
                        step,
                        records -> new VolumeStateStore(records, Runnable::run).reservations(VOLUME));
            case SYNC ->
                readRecord(
                        "sync-" + VOLUME, step, records -> new VolumeStateStore(records, Runnable::run).syncs(VOLUME));
        }
    }

    /**
     * Writes a {@link FuzzStep}'s bytes to a state file, and reads that file. If the step's next byte is odd, the rest
     * is the whole file. Otherwise the rest is only the file's body, and gets a valid header and checksum.
     */
    private static void readRecord(String name, FuzzStep step, Consumer<StateStore> reader) {
        boolean whole = step.u8() % 2 == 1;
        byte[] body = whole ? step.rest() : FuzzStep.of("blockwire-state 1 " + name + "\n", step.rest());
        Path file =
                SCRATCH.write(name, whole ? body : FuzzStep.of(body, "crc32c %08x\n".formatted(RawSocket.crc(body))));
        try {
            reader.accept(new FileStateStore(file.getParent()));
        } catch (FabricException e) {
            assertThat(e.getMessage()).containsAnyOf("is damaged", "has format");
        }
    }

    public static List<byte[]> seeds() {
        return List.of(
                FuzzStep.of(
                        Kind.VOLUMES,
                        0,
                        "server identity=" + VOLUME + "\nvolume identity=" + VOLUME
                                + " slot=a/2 path=/a+%C3%A9 fingerprint=inode+12 block=4096 size=8192 retired=false\n"),
                FuzzStep.of(
                        Kind.RESERVATIONS,
                        0,
                        "reservation generation=7 type=exclusive-access holder=a persistent=true"
                                + " boot=x\nregistrant host=a key=18446744073709551615\n"),
                FuzzStep.of(
                        Kind.SYNC, 1, "blockwire-state 1 sync-" + VOLUME + "\nsync failed=true\ncrc32c bb0ff5d5\n"));
    }
}
