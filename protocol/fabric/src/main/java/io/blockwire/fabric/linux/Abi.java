package io.blockwire.fabric.linux;

import io.blockwire.fabric.FabricException;
import java.lang.foreign.GroupLayout;

/**
 * The constants and struct layouts of Linux that differ between x86-64 and aarch64. They come from bindings that are
 * generated for each architecture; all other bindings are shared. Immutable.
 *
 * @param oDirect {@code O_DIRECT}
 * @param sysMbind the number of the system call mbind(2)
 * @param sysSetMempolicy the number of the system call set_mempolicy(2)
 * @param epollEvent {@code struct epoll_event}, which is packed only on x86-64
 */
public record Abi(int oDirect, int sysMbind, int sysSetMempolicy, GroupLayout epollEvent) {
    /** Returns the ABI of this JVM, or throws if Blockwire has no bindings for it. */
    public static Abi current() {
        return of(System.getProperty("os.name", ""), System.getProperty("os.arch", ""));
    }

    /** Returns the ABI of a system, which is named as in the JVM's {@code os.name} and {@code os.arch}. */
    static Abi of(String os, String architecture) {
        String system = os + " on " + architecture;
        return switch (system) {
            case "Linux on amd64" ->
                new Abi(
                        io.blockwire.bindings.x86_64.abi_h.O_DIRECT(),
                        io.blockwire.bindings.x86_64.abi_h.SYS_mbind(),
                        io.blockwire.bindings.x86_64.abi_h.SYS_set_mempolicy(),
                        io.blockwire.bindings.x86_64.epoll_event.layout());
            case "Linux on aarch64" ->
                new Abi(
                        io.blockwire.bindings.aarch64.abi_h.O_DIRECT(),
                        io.blockwire.bindings.aarch64.abi_h.SYS_mbind(),
                        io.blockwire.bindings.aarch64.abi_h.SYS_set_mempolicy(),
                        io.blockwire.bindings.aarch64.epoll_event.layout());
            default -> throw new FabricException("Blockwire needs Linux on x86-64 or aarch64, and this is " + system);
        };
    }
}
