package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Installs the SIGHUP handler with which the daemon reloads its configuration. Stateless. */
public final class SighupHandler {
    /** {@code SIG_DFL} of signal(2). */
    private static final long DEFAULT_ACTION = 0;

    private SighupHandler() {}

    /**
     * Runs {@code action} on a new thread for each SIGHUP. This uses {@code sun.misc.Signal}, the JDK's only signal
     * API, through reflection, because direct use causes a compiler warning that cannot be suppressed.
     */
    public static void install(Runnable action) {
        // The JVM does not handle a signal that was ignored at start-up, as under nohup, so restore the default action
        // first.
        NativeFunction.of("signal", libc_h.signal$address(), libc_h.signal$descriptor())
                .checked(libc_h.SIGHUP(), DEFAULT_ACTION);
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            MethodHandle run = MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
            signal.getMethod("handle", signal, handler)
                    .invoke(
                            null,
                            signal.getConstructor(String.class).newInstance("HUP"),
                            MethodHandleProxies.asInterfaceInstance(
                                    handler, MethodHandles.dropArguments(run, 0, signal)));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this JVM cannot handle signals", e);
        }
    }
}
