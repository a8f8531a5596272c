package io.blockwire.target.testing;

import io.blockwire.fabric.testing.RawPdus;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A builder of an NVMe command capsule for tests. The bytes follow the offsets in the NVMe Base and NVM Command Set
 * specifications, independently of the code under test. The test's thread owns it.
 */
public final class Capsule {
    public static final String HOST = "nqn.2026-12.io.blockwire:test-host";
    public static final String DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery";

    private final ByteBuffer bytes =
            ByteBuffer.allocate(16384).order(ByteOrder.LITTLE_ENDIAN).position(64);

    /** A completion queue entry. {@code status} has the status code type and the status code, without Do Not Retry. */
    public record Response(long result, int sqhd, int sqid, int cid, int status, boolean dnr, int invalidatedKey) {
        public static Response of(byte[] cqe, int invalidatedKey) {
            ByteBuffer in = ByteBuffer.wrap(cqe).order(ByteOrder.LITTLE_ENDIAN);
            return new Response(
                    in.getLong(0),
                    in.getChar(8),
                    in.getChar(10),
                    in.getChar(12),
                    in.getChar(14) >> 1 & 0x7FF,
                    in.getShort(14) < 0,
                    invalidatedKey);
        }
    }

    /** Returns a command with {@code dwords} as CDW10 and onwards, and an empty keyed SGL. */
    public static Capsule of(int opcode, int nsid, int... dwords) {
        Capsule capsule = new Capsule().u8(0, opcode).u8(1, 0x40).u8(39, 0x40);
        capsule.bytes.putInt(4, nsid);
        for (int i = 0; i < dwords.length; i++) {
            capsule.bytes.putInt(40 + 4 * i, dwords[i]);
        }
        return capsule;
    }

    public static Capsule read(long lba, int blocks) {
        return of(0x02, 1, (int) lba, (int) (lba >>> 32), blocks - 1);
    }

    public static Capsule write(long lba, int blocks) {
        return read(lba, blocks).u8(0, 0x01);
    }

    public static Capsule compare(long lba, int blocks) {
        return read(lba, blocks).u8(0, 0x05);
    }

    public static Capsule writeZeroes(long lba, int blocks) {
        return read(lba, blocks).u8(0, 0x08);
    }

    public static Capsule flush() {
        return of(0x00, 1);
    }

    /** Returns a Dataset Management command that deallocates. {@code ranges} has pairs of an LBA and a block count. */
    public static Capsule discard(long... ranges) {
        ByteBuffer list = RawPdus.fields(8 * ranges.length);
        for (int i = 0; i < ranges.length; i += 2) {
            list.putInt(0).putInt((int) ranges[i + 1]).putLong(ranges[i]);
        }
        return of(0x09, 1, ranges.length / 2 - 1, 0x4).withInCapsuleData(list.array());
    }

    /** Returns a Copy command. {@code sources} has pairs of an LBA and a block count. */
    public static Capsule copy(long destination, long... sources) {
        ByteBuffer list = RawPdus.fields(16 * sources.length);
        for (int i = 0; i < sources.length; i += 2) {
            list.putLong(16 * i + 8, sources[i]).putShort(16 * i + 16, (short) (sources[i + 1] - 1));
        }
        return read(destination, sources.length / 2).u8(0, 0x19).withInCapsuleData(list.array());
    }

    public static Capsule log(int id, int length) {
        return of(0x02, -1, (length / 4 - 1) << 16 | id);
    }

    public static Capsule connect(int qid, int sqsize, int katoMs) {
        return of(0x7F, 0x01, qid << 16, sqsize, katoMs);
    }

    public static byte[] connectData(int cntlid, String subsystem, String host) {
        return ByteBuffer.allocate(1024)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(0, (byte) 0xAB)
                .putInt(8, host.hashCode())
                .putShort(16, (short) cntlid)
                .put(256, subsystem.getBytes(StandardCharsets.UTF_8))
                .put(512, host.getBytes(StandardCharsets.UTF_8))
                .array();
    }

    public static Capsule getProperty(int offset) {
        return of(0x7F, 0x04, offset == 0 ? 1 : 0, offset);
    }

    public static Capsule setCc(int value) {
        return of(0x7F, 0x00, 0, 0x14, value);
    }

    /** Returns Set Features (Number of Queues), as a Linux host with that many CPUs sends it. */
    public static Capsule askForQueues(int count) {
        return of(0x09, 0, 0x07, (count - 1) << 16 | (count - 1)).sgl(0, 0, 0);
    }

    public Capsule u8(int offset, int value) {
        bytes.put(offset, (byte) value);
        return this;
    }

    public Capsule nsid(int nsid) {
        bytes.putInt(4, nsid);
        return this;
    }

    public Capsule cid(int cid) {
        bytes.putShort(2, (short) cid);
        return this;
    }

    public Capsule sgl(int type, long offset, int length) {
        bytes.putLong(24, offset).putLong(32, Integer.toUnsignedLong(length)).put(39, (byte) type);
        return this;
    }

    public Capsule keyed(int type, long address, int length, int key) {
        bytes.put(24, descriptor(type, address, length, key));
        return this;
    }

    public static byte[] descriptor(int type, long address, int length, int key) {
        return ByteBuffer.allocate(16)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(address)
                .putInt(length)
                .putInt(11, key)
                .put(15, (byte) type)
                .array();
    }

    public Capsule append(byte[] data) {
        bytes.put(data);
        return this;
    }

    /** Appends in-capsule data, and points the SGL at it. */
    public Capsule withInCapsuleData(byte[] data) {
        return sgl(0x01, 0, data.length).append(data);
    }

    public byte[] toBytes() {
        return Arrays.copyOf(bytes.array(), bytes.position());
    }
}
