package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * A host that runs SCSI commands, on any transport. The test's thread owns it, and runs the target's poll loop while
 * waiting for a response.
 */
public abstract class ScsiInitiator implements Resource {
    public static final String TEST_UNIT_READY = "00 0000000000";

    final SteppedTarget target;

    /**
     * The result of a SCSI command.
     *
     * @param code the status, or for a CHECK CONDITION the sense key, ASC and ASCQ, packed as 0xKKAAQQ
     * @param residual the residual count, which is negative for an underflow
     */
    public record Result(int code, int residual, ByteBuffer data, ByteBuffer sense) {
        static Result of(int status, int residual, byte[] data, ByteBuffer sense) {
            int code = status != 2
                    ? status
                    : sense.get(0) == 0x72 ? sense.getInt(0) & 0xFF_FFFF : sense.get(2) << 16 | sense.getChar(12);
            return new Result(code, residual, ByteBuffer.wrap(data), sense);
        }

        /** Checks that the status is GOOD, and returns the data. */
        public ByteBuffer goodData() {
            assertThat(Integer.toHexString(code)).as("status or sense").isEqualTo("0");
            return data;
        }
    }

    ScsiInitiator(SteppedTarget target) {
        this.target = target;
        target.hosts.add(this);
    }

    /** Returns a host that has logged in to the default export, by the protocol of listener number {@code port}. */
    public static ScsiInitiator loggedInTo(SteppedTarget target, int port) {
        return target.target.ports().get(port).address().isIscsi()
                ? ScsiHost.connectTo(target, port).login()
                : SrpHost.loggedIn(target, port);
    }

    public abstract Result run(int lun, String cdb);

    public abstract Result reading(int lun, String cdb, int expected);

    public abstract Result writing(int lun, String cdb, byte[] data);

    /** Waits until the target has closed the connection. */
    public abstract void awaitEnd();

    abstract void disconnect();

    /** Returns a 16-byte CDB in hex. {@code start} is its first two bytes. */
    public static String cdb(String start, long lba, int blocks) {
        return String.format("%s %016x %08x 0000", start, lba, blocks);
    }

    /** Writes to LUN 0, whose blocks must have 512 bytes. */
    public Result writeBlocks(long lba, byte[] data) {
        return writing(0, cdb("8a00", lba, data.length / 512), data);
    }

    public byte[] readBlocks(long lba, int bytes) {
        return reading(0, cdb("8800", lba, bytes / 512), bytes).goodData().array();
    }

    /** Returns and clears a LUN's pending unit attentions, in order. */
    public List<Integer> unitAttentions(int lun) {
        return Stream.generate(() -> run(lun, TEST_UNIT_READY).code())
                .limit(16)
                .takeWhile(code -> code >>> 16 == 6)
                .toList();
    }

    @Override
    public void close() {
        if (target.hosts.remove(this)) {
            disconnect();
        }
    }
}
