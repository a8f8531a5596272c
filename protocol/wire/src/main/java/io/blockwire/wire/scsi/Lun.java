package io.blockwire.wire.scsi;

/**
 * Conversion between a logical unit number and its 8-byte form on the wire (SAM-5, "Single level LUN structure"). LUNs
 * up to 255 use peripheral device addressing, and higher LUNs use flat space addressing. Stateless.
 */
public final class Lun {
    public static final int LENGTH = 8;
    /**
     * The result of {@link #decode} for a form that Blockwire never uses: a multi-level LUN, or an addressing method
     * other than peripheral device and flat space.
     */
    public static final int NONE = -1;

    private static final int FLAT = 0x4000;
    private static final int FIRST_LEVEL_SHIFT = 48;

    private Lun() {}

    /**
     * Returns the logical unit number, or {@link #NONE}. A LUN of 256 or more is also accepted without the flat space
     * addressing bits, because hosts send it that way too.
     */
    public static int decode(long lun) {
        return lun < 0 || lun << Short.SIZE != 0 ? NONE : (int) (lun >>> FIRST_LEVEL_SHIFT) & (FLAT - 1);
    }

    public static long encode(int number) {
        return (long) (number > 0xFF ? FLAT | number : number) << FIRST_LEVEL_SHIFT;
    }
}
