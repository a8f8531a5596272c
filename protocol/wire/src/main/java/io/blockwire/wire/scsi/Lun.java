package io.blockwire.wire.scsi;

/** The eight bytes that name a logical unit. We use one level: peripheral addressing up to 255, and flat above. */
public final class Lun {
    public static final int LENGTH = 8;
    /** For a form that names none of ours. */
    public static final int NONE = -1;

    private static final int FLAT = 0x4000;
    private static final int FIRST_LEVEL_SHIFT = 48;

    private Lun() {}

    /** Hosts also write 256 and above without the flat method's bits. */
    public static int decode(long lun) {
        return lun < 0 || lun << Short.SIZE != 0 ? NONE : (int) (lun >>> FIRST_LEVEL_SHIFT) & (FLAT - 1);
    }

    public static long encode(int number) {
        return (long) (number > 0xFF ? FLAT | number : number) << FIRST_LEVEL_SHIFT;
    }
}
