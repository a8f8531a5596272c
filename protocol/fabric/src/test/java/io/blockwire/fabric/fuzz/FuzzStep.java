package io.blockwire.fabric.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.testing.RawSocket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One step of a fuzz input, which is the bytes for one action of the harness, with a cursor for reading its bytes.
 * Reading past its end gives zeroes. Not thread-safe.
 *
 * <p>Steps are divided by a separator instead of length prefixes, so that mutating one step leaves the others intact.
 */
public final class FuzzStep {
    private static final String SEPARATOR = "|~|";
    private static final int MAX_STEPS = 48;

    private final byte[] bytes;
    private int at;

    private FuzzStep(byte[] bytes) {
        this.bytes = bytes;
    }

    /** Splits an input into its steps. Even an empty input has one step. */
    public static List<FuzzStep> split(byte[] input) {
        List<FuzzStep> steps = new ArrayList<>();
        String text = new String(input, ISO_8859_1);
        for (int from = 0; from <= input.length && steps.size() < MAX_STEPS; ) {
            int separator = text.indexOf(SEPARATOR, from);
            int end = separator < 0 ? input.length : separator;
            steps.add(new FuzzStep(Arrays.copyOfRange(input, from, end)));
            from = end + SEPARATOR.length();
        }
        return steps;
    }

    /** Joins steps into one input. */
    public static byte[] join(byte[]... steps) {
        return Stream.of(steps)
                .map(step -> new String(step, ISO_8859_1))
                .collect(Collectors.joining(SEPARATOR))
                .getBytes(ISO_8859_1);
    }

    /**
     * Builds the bytes of one step of a seed input from {@code parts}. An integer or an enum constant becomes one byte.
     * Arrays and strings are copied whole.
     */
    public static byte[] of(Object... parts) {
        return RawSocket.join(Stream.of(parts)
                .map(part -> switch (part) {
                    case Integer number -> new byte[] {number.byteValue()};
                    case Enum<?> constant -> new byte[] {(byte) constant.ordinal()};
                    case String text -> text.getBytes(UTF_8);
                    default -> (byte[]) part;
                })
                .toArray(byte[][]::new));
    }

    public static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }

    public int u8() {
        return at < bytes.length ? bytes[at++] & 0xFF : 0;
    }

    /** Reads a big-endian 16-bit value. */
    public int u16() {
        return u8() << 8 | u8();
    }

    public <T> T oneOf(T[] choices) {
        return choices[u8() % choices.length];
    }

    public byte[] take(int length) {
        byte[] taken = Arrays.copyOfRange(bytes, at, at + length);
        at = Math.min(bytes.length, at + length);
        return taken;
    }

    public byte[] rest() {
        return take(bytes.length - at);
    }

    /**
     * Applies the rest of the step as edits to a valid message. Each edit is a 2-byte offset and the byte to put there.
     */
    public byte[] patch(byte[] message) {
        while (at < bytes.length && message.length > 0) {
            message[u16() % message.length] = (byte) u8();
        }
        return message;
    }
}
