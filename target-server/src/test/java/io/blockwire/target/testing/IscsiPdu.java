package io.blockwire.target.testing;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An iSCSI PDU for tests, built and read by the offsets of RFC 7143, "iSCSI PDU Formats", independently of the code
 * under test. The test's thread owns it.
 */
public record IscsiPdu(ByteBuffer header, ByteBuffer segment) {
    public static final int NO_TAG = -1;

    /** Returns a PDU without data. {@code opcode} may include the immediate bit, 0x40. */
    public static IscsiPdu of(int opcode, int flags) {
        return new IscsiPdu(ByteBuffer.allocate(48).put(0, (byte) opcode).put(1, (byte) flags), ByteBuffer.allocate(0));
    }

    /** Returns a SCSI Command with the simple task attribute. {@code cdb} is in hex. */
    public static IscsiPdu command(int lun, String cdb, int flags, int expected) {
        IscsiPdu pdu = of(0x01, flags | 1).set(8, lun << 16).set(20, expected);
        pdu.header.put(32, hex(cdb));
        return pdu;
    }

    public static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }

    public IscsiPdu set(int offset, int word) {
        header.putInt(offset, word);
        return this;
    }

    public IscsiPdu withData(byte[] data) {
        return new IscsiPdu(header.putInt(4, data.length), ByteBuffer.wrap(data));
    }

    /** Returns this PDU with a data segment of {@code key=value} pairs. */
    public IscsiPdu withKeys(String... pairs) {
        return withData(Stream.of(pairs)
                .map(pair -> pair + "\0")
                .collect(Collectors.joining())
                .getBytes(StandardCharsets.UTF_8));
    }

    public int u8(int offset) {
        return header.get(offset) & 0xFF;
    }

    public int word(int offset) {
        return header.getInt(offset);
    }

    public int opcode() {
        return u8(0) & 0x3F;
    }

    public byte[] data() {
        return segment.array();
    }

    public List<String> pairs() {
        return Pattern.compile("\0")
                .splitAsStream(new String(data(), StandardCharsets.UTF_8))
                .filter(pair -> !pair.isEmpty())
                .toList();
    }

    public int loginStatus() {
        return word(36) >>> 16;
    }
}
