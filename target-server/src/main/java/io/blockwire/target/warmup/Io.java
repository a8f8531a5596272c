package io.blockwire.target.warmup;

/**
 * One I/O command of the warm-up, on a volume with blocks of 512 bytes. Immutable.
 *
 * @param volume the volume's number, from 1
 */
record Io(Kind kind, int volume, long lba, int blocks) {
    static final int BLOCK = 512;

    enum Kind {
        READ,
        WRITE,
        FLUSH
    }

    int bytes() {
        return blocks * BLOCK;
    }
}
