package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.transport.ConnectionControl;
import org.jspecify.annotations.Nullable;

/**
 * The memory from which a session sends the text of a reply. Every connection has {@link IscsiSession#TEXT_BYTES} bytes
 * built in. A longer SendTargets reply takes more from the pool, because libiscsi cannot follow a reply of several
 * PDUs. The conductor (control-plane) thread owns the buffer. No reply is being sent when it changes the buffer, since
 * a session's control requests run one at a time.
 */
final class TextBuffer {
    /**
     * The buffer's largest size, which is libiscsi's MaxRecvDataSegmentLength. It is about a quarter of the memory used
     * by a session of the default depth.
     */
    static final int MAX_BYTES = 256 << 10;

    private final ConnectionControl control;
    private final long builtIn;
    private @Nullable Extent larger;

    /** {@code builtIn} is the address of the connection's own buffer of {@link IscsiSession#TEXT_BYTES} bytes. */
    TextBuffer(ConnectionControl control, long builtIn) {
        this.control = control;
        this.builtIn = builtIn;
    }

    long address() {
        return larger == null ? builtIn : larger.address();
    }

    /**
     * Returns the most bytes that {@link #resize} can give. An iSER buffer cannot grow, because iSER sends text only
     * from the connection's registered memory.
     */
    int limit() {
        return control.localAddress().needsRdma() ? IscsiSession.TEXT_BYTES : MAX_BYTES;
    }

    /**
     * Resizes the buffer for {@code bytes}, which is at most {@link #limit}, and returns how many of them fit. The
     * buffer does not grow while the target is low on capacity, because any peer may send SendTargets and the remaining
     * pool memory is kept for I/O.
     */
    int resize(int bytes) {
        release();
        if (bytes > IscsiSession.TEXT_BYTES && !control.isLowOnCapacity()) {
            larger = control.domainPoller().pool().reserve(bytes);
        }
        return larger == null ? Math.min(bytes, IscsiSession.TEXT_BYTES) : bytes;
    }

    /** Frees any memory that {@link #resize} has taken from the pool. No reply may be in progress. */
    void release() {
        if (larger != null) {
            control.domainPoller().pool().release(larger);
            larger = null;
        }
    }
}
