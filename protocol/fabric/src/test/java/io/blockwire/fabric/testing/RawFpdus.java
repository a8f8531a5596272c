package io.blockwire.fabric.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * Builds and parses iWARP frames for tests: MPA (RFC 5044 and RFC 6581), DDP (RFC 5041) and RDMAP (RFC 5040). The bytes
 * follow the RFCs' figures, independently of the code under test. Stateless.
 */
public final class RawFpdus {
    private RawFpdus() {}

    /** Returns an MPA Request frame. {@code flags} is the byte with the M, C, R and S bits. */
    public static byte[] mpaRequest(int flags, int revision, byte[] rest) {
        return ByteBuffer.allocate(20 + rest.length)
                .put("MPA ID Req Frame".getBytes(StandardCharsets.US_ASCII))
                .put((byte) flags)
                .put((byte) revision)
                .putShort((short) rest.length)
                .put(rest)
                .array();
    }

    /** Returns the IRD and ORD fields that start the private data in MPA revision 2. */
    public static byte[] depths(int ird, int ord) {
        return ByteBuffer.allocate(4)
                .putShort((short) ird)
                .putShort((short) ord)
                .array();
    }

    /**
     * Reads an MPA Reply frame, and returns what follows the text "MPA ID Rep Frame": the flags, revision, length and
     * private data.
     */
    public static ByteBuffer readReply(RawSocket socket) {
        assertThat(socket.read(16).array()).asString().isEqualTo("MPA ID Rep Frame");
        ByteBuffer fields = socket.read(4);
        return ByteBuffer.wrap(
                RawSocket.join(fields.array(), socket.read(fields.getChar(2)).array()));
    }

    /** Wraps a DDP segment in an FPDU, by adding the length, the padding and the CRC. */
    public static byte[] frame(byte[] segment) {
        byte[] padded = ByteBuffer.allocate((segment.length + 5) & ~3)
                .putShort((short) segment.length)
                .put(segment)
                .array();
        return RawSocket.join(padded, RawSocket.digest(padded));
    }

    public static byte[] tagged(int opcode, boolean last, int stag, long offset, byte[] payload) {
        return ByteBuffer.allocate(14 + payload.length)
                .put((byte) (last ? 0xC1 : 0x81))
                .put((byte) (0x40 | opcode))
                .putInt(stag)
                .putLong(offset)
                .put(payload)
                .array();
    }

    public static byte[] untagged(
            int opcode, boolean last, int stag, int queue, int number, int offset, byte[] payload) {
        return ByteBuffer.allocate(18 + payload.length)
                .put((byte) (last ? 0x41 : 0x01))
                .put((byte) (0x40 | opcode))
                .putInt(stag)
                .putInt(queue)
                .putInt(number)
                .putInt(offset)
                .put(payload)
                .array();
    }

    public static byte[] send(int number, byte[] payload) {
        return untagged(3, true, 0, 0, number, 0, payload);
    }

    public static byte[] readRequest(int number, int length, int stag, long offset) {
        return untagged(
                1,
                true,
                0,
                1,
                number,
                0,
                ByteBuffer.allocate(28)
                        .putInt(0x77)
                        .putLong(0x1000)
                        .putInt(length)
                        .putInt(stag)
                        .putLong(offset)
                        .array());
    }

    /** Reads an FPDU, checks its CRC, and returns its DDP segment. */
    public static ByteBuffer read(RawSocket socket) {
        int length = socket.read(2).getChar();
        byte[] rest = socket.read(((length + 5) & ~3) + 2).array();
        byte[] segment = Arrays.copyOf(rest, length);
        assertThat(frame(segment)).endsWith(rest);
        return ByteBuffer.wrap(segment);
    }

    /**
     * Reads a Terminate message and waits for the stream to end. Returns the message's layer, error type and error
     * code, as one 16-bit value.
     */
    public static int readTerminate(RawSocket socket) {
        ByteBuffer segment = read(socket);
        assertThat(HexFormat.of().formatHex(segment.array(), 0, 18))
                .isEqualTo("4147" + "00000000" + "00000002" + "00000001" + "00000000");
        socket.awaitEnd();
        return segment.getChar(18);
    }
}
