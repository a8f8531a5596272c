package io.blockwire.wire.srp;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * An SRP_LOGIN_REQ in the 56-byte form that fits rdma_cm's private data, and the encoders of its answers. Immutable.
 *
 * <pre>
 *  0 tag | 8 required buffer formats | 10 flags | 11 type | 12 longest IU | 16 initiator port id
 *  32 target port id: identifier extension, I/O controller GUID | 48 immediate data offset
 * </pre>
 *
 * @param iuLength the longest IU that the host will send, in bytes
 * @param initiator the initiator port id, in the form of {@link SrpPortId}
 * @param immediateOffset where the host would put immediate data in an SRP_CMD, if its flags ask for that
 */
public record SrpLogin(
        long tag,
        int type,
        int formats,
        int flags,
        long iuLength,
        String initiator,
        TargetPortId target,
        int immediateOffset) {
    public static final int LENGTH = 56;
    public static final int TYPE = 0x00;

    /** The least {@link #iuLength} that the standard allows. */
    public static final int MIN_IU_LENGTH = 64;

    /** The buffer formats of direct and of indirect descriptors. */
    public static final int FORMATS = 0x06;

    // The MULTI-CHANNEL ACTION, in the flags of a request.
    public static final int ACTION_MASK = 0x03;
    public static final int SINGLE_CHANNEL = 0;
    public static final int MULTI_CHANNEL = 1;

    // The MULTI-CHANNEL RESULT, in the flags of an acceptance. It is 0 if the nexus had no channel.
    public static final int CHANNELS_TERMINATED = 1;
    public static final int CHANNELS_KEPT = 2;

    /** The flag with which a request asks for immediate data, and an acceptance allows it. */
    public static final int IMMEDIATE_DATA = 0x80;

    private static final int LOGIN_RSP = 0xC0;
    private static final int LOGIN_RSP_LENGTH = 52;
    private static final int LOGIN_REJ = 0xC2;
    private static final int LOGIN_REJ_LENGTH = 32;

    /** The offset of SUPPORTED BUFFER FORMATS in both answers. */
    private static final int SUPPORTED_FORMATS = 24;

    private static final int PORT_ID_LENGTH = 16;

    /** An SRP target port id. Linux calls its halves {@code id_ext} and {@code ioc_guid}. */
    public record TargetPortId(long extension, long guid) {}

    /** The REASON of an SRP_LOGIN_REJ. */
    public enum Reason {
        UNABLE_TO_ESTABLISH_CHANNEL(0x1_0000),
        INSUFFICIENT_RESOURCES(0x1_0001),
        IU_LENGTH_TOO_LARGE(0x1_0002),
        UNABLE_TO_ASSOCIATE_CHANNEL(0x1_0003),
        UNSUPPORTED_DESCRIPTOR_FORMAT(0x1_0004),
        MULTI_CHANNEL_UNSUPPORTED(0x1_0005),
        CHANNEL_LIMIT_REACHED(0x1_0006);

        private final int code;

        Reason(int code) {
            this.code = code;
        }
    }

    /** Decodes private data. Missing bytes read as zeroes, so that a short request can still be rejected by its tag. */
    public static SrpLogin decode(MemorySegment privateData) {
        ByteBuffer in = ByteBuffer.wrap(Arrays.copyOf(privateData.toArray(ValueLayout.JAVA_BYTE), LENGTH));
        long tag = in.getLong();
        int formats = in.getChar();
        int flags = Byte.toUnsignedInt(in.get());
        int type = Byte.toUnsignedInt(in.get());
        long iuLength = Integer.toUnsignedLong(in.getInt());
        byte[] initiator = new byte[PORT_ID_LENGTH];
        TargetPortId target = new TargetPortId(in.get(initiator).getLong(), in.getLong());
        return new SrpLogin(tag, type, formats, flags, iuLength, SrpPortId.format(initiator), target, in.getChar());
    }

    public MemorySegment encode() {
        return MemorySegment.ofArray(ByteBuffer.allocate(LENGTH)
                .putLong(tag)
                .putShort((short) formats)
                .put((byte) flags)
                .put((byte) type)
                .putInt((int) iuLength)
                .put(SrpPortId.bytesOf(initiator))
                .putLong(target.extension)
                .putLong(target.guid)
                .putShort((short) immediateOffset)
                .array());
    }

    /** Encodes the SRP_LOGIN_RSP. The two lengths are those of the longest IUs to and from the target. */
    public MemorySegment acceptance(int credits, int maxToTarget, int maxToHost, int resultFlags) {
        return MemorySegment.ofArray(answer(LOGIN_RSP, LOGIN_RSP_LENGTH, credits)
                .putInt(maxToTarget)
                .putInt(maxToHost)
                .putShort((short) FORMATS)
                .put((byte) resultFlags)
                .array());
    }

    /** Encodes the SRP_LOGIN_REJ. */
    public MemorySegment rejection(Reason reason) {
        return MemorySegment.ofArray(
                answer(LOGIN_REJ, LOGIN_REJ_LENGTH, reason.code).array());
    }

    private ByteBuffer answer(int answerType, int length, int secondWord) {
        return ByteBuffer.allocate(length)
                .putShort(SUPPORTED_FORMATS, (short) FORMATS)
                .putInt(answerType << 24)
                .putInt(secondWord)
                .putLong(tag);
    }
}
