package io.blockwire.fabric.tls;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;

/**
 * A block from libc's {@code malloc}, where libssl's own memory comes from. Unlike an arena's memory, it is not touched
 * before its use, and any thread can free it cheaply. Close it once.
 */
final class Malloc implements Resource {
    private final long address;

    Malloc(int bytes) {
        address = Libssl.call(libc_h.malloc$address(), bytes);
        if (address == 0) {
            throw new FabricException("there is no memory for a TLS connection");
        }
    }

    long address() {
        return address;
    }

    @Override
    public void close() {
        Libssl.call(libc_h.free$address(), address);
    }
}
