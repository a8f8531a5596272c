package io.blockwire.fabric.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Builds and parses NVMe/TCP PDUs for tests. The bytes follow the figures of the NVMe over TCP Transport Specification,
 * independently of the code under test. Immutable.
 *
 * @param digests the negotiated digests: bit 0 for the header digest, and bit 1 for the data digest
 * @param alignment the alignment of a PDU's data, in bytes
 */
public record RawPdus(int digests, int alignment) {
    public static final RawPdus PLAIN = new RawPdus(0, 4);

    /** A PDU as it was received. {@code header} is little-endian. */
    public record Received(int type, int flags, int pdo, ByteBuffer header, byte[] data) {}

    public static ByteBuffer fields(int length) {
        return ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /**
     * Returns an ICReq (type 0) or an ICResp (type 1). {@code limit} is the ICReq's MAXR2T, or the ICResp's MAXH2CDATA.
     */
    public static byte[] initialisation(int type, int pfv, int alignmentCode, int digests, int limit) {
        return PLAIN.pdu(
                type,
                0,
                fields(120)
                        .putShort((short) pfv)
                        .put((byte) alignmentCode)
                        .put((byte) digests)
                        .putInt(limit)
                        .array(),
                new byte[0]);
    }

    /** Returns an H2CData (type 6), a C2HData (type 7) or an R2T (type 9). */
    public byte[] transfer(int type, int flags, int cid, int tag, int offset, int length, byte[] data) {
        return pdu(
                type,
                flags,
                fields(16)
                        .putShort((short) cid)
                        .putShort((short) tag)
                        .putInt(offset)
                        .putInt(length)
                        .array(),
                data);
    }

    public byte[] pdu(int type, int flags, byte[] fields, byte[] data) {
        int used = data.length == 0 ? digests & 1 : digests;
        int end = 8 + fields.length + 4 * (used & 1);
        int pdo = data.length == 0 ? 0 : Math.ceilDiv(end, alignment) * alignment;
        byte[] header = fields(8 + fields.length)
                .put(new byte[] {(byte) type, (byte) (flags | used), (byte) (8 + fields.length), (byte) pdo})
                .putInt(Math.max(end, pdo) + data.length + 2 * (used & 2))
                .put(fields)
                .array();
        byte[] none = {};
        return RawSocket.join(
                header,
                (used & 1) != 0 ? RawSocket.digest(header) : none,
                new byte[Math.max(0, pdo - end)],
                data,
                (used & 2) != 0 ? RawSocket.digest(data) : none);
    }

    /** Reads a PDU, and checks its digests. */
    public Received read(RawSocket socket) {
        ByteBuffer common = socket.read(8).order(ByteOrder.LITTLE_ENDIAN);
        int type = common.get(0);
        int flags = common.get(1);
        int pdo = common.get(3) & 0xFF;
        byte[] header = RawSocket.join(
                common.array(), socket.read((common.get(2) & 0xFF) - 8).array());
        int end = header.length + 4 * (flags & 1);
        int length = common.getInt(4) - Math.max(end, pdo) - 2 * (flags & 2);
        assertThat(flags & 3).as("digest flags").isEqualTo(type < 4 ? 0 : length == 0 ? digests & 1 : digests);
        if ((flags & 1) != 0) {
            assertThat(socket.read(4).array()).isEqualTo(RawSocket.digest(header));
        }
        assertThat(socket.read(Math.max(0, pdo - end)).array())
                .as("padding")
                .isEqualTo(new byte[Math.max(0, pdo - end)]);
        byte[] data = socket.read(length).array();
        if ((flags & 2) != 0) {
            assertThat(socket.read(4).array()).isEqualTo(RawSocket.digest(data));
        }
        return new Received(type, flags, pdo, ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN), data);
    }
}
