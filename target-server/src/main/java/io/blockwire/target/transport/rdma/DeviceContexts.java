package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.TrustDomain;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * All {@link DeviceContext}s of a target: one for each pair of RDMA device and {@link TrustDomain}. A context lasts
 * while its device exists and a listener or a connection uses it. The conductor owns it.
 */
final class DeviceContexts implements Resource {
    private final String provider;
    private final TargetConfig config;
    private final ConnectionRegistry registry;
    private final CounterTable table;
    private final CompletionErrors errors;
    private final RegisteredVolumes.Executors executors;
    private final List<DeviceContext> open = new ArrayList<>();
    private final List<ListenerScope> listeners = new ArrayList<>();

    /** The devices whose asynchronous events the conductor (control-plane) thread polls. */
    private final Set<RdmaDevice> watched = new HashSet<>();

    /** The device and trust domain of one listener. {@code device} is null for a listener on all devices. */
    private record ListenerScope(@Nullable RdmaDevice device, TrustDomain trustDomain) {
        boolean covers(DeviceContext deviceContext) {
            return trustDomain.equals(deviceContext.trustDomain)
                    && (device == null || device.equals(deviceContext.device));
        }
    }

    DeviceContexts(
            String provider, TargetConfig config, ConnectionRegistry registry, CounterTable table, Executor blocking) {
        this.provider = provider;
        this.config = config;
        this.registry = registry;
        this.table = table;
        executors = new RegisteredVolumes.Executors(registry.conductor(), blocking);
        errors = new CompletionErrors(table);
    }

    /**
     * Keeps open the {@link DeviceContext}s that a listener on this device may use, until the result is closed. A null
     * {@code device} stands for all devices.
     */
    Resource retain(@Nullable RdmaDevice device, TrustDomain trustDomain) {
        ListenerScope scope = new ListenerScope(device, trustDomain);
        listeners.add(scope);
        return () -> listeners.remove(scope);
    }

    /**
     * Returns the {@link DeviceContext} for this device and trust domain, and creates it if need be. That can happen at
     * a connect, because a wildcard listener also gets connect requests from devices that appeared after it was bound.
     */
    DeviceContext contextFor(RdmaDevice device, TrustDomain trustDomain, UpperProtocol protocol) {
        if (device.isGone()) {
            throw new TargetException(ErrorCode.UNAVAILABLE, device.info().name() + " is gone", Errno.ENODEV);
        }
        for (DeviceContext deviceContext : open) {
            if (deviceContext.device.equals(device)
                    && deviceContext.trustDomain.equals(trustDomain)
                    && !deviceContext.isRetiring()) {
                return deviceContext;
            }
        }
        DeviceContext deviceContext =
                new DeviceContext(device, protocol, provider, trustDomain, config, table, errors, executors);
        open.add(deviceContext);
        if (watched.add(device)) {
            registry.conductor().epoll().add(device.eventFd(), () -> {
                device.dispatchEvents();
                if (device.isGone()) {
                    unwatch(device);
                }
            });
        }
        return deviceContext;
    }

    void forgetRefusedRegistrations() {
        open.forEach(DeviceContext::forgetRefusedRegistrations);
    }

    private void unwatch(RdmaDevice device) {
        if (watched.remove(device)) {
            registry.conductor().epoll().remove(device.eventFd());
        }
    }

    /**
     * Shuts down each {@link DeviceContext} that has lost its device or is unused. A context is closed only once the
     * pollers have stopped polling its CQs, which may take several calls.
     */
    void reconcile() {
        for (DeviceContext deviceContext : List.copyOf(open)) {
            deviceContext.volumes.reconcile();
            boolean gone = deviceContext.device.isGone();
            if (!deviceContext.isRetiring()
                    && (gone
                            || (!deviceContext.hasConnections()
                                    && listeners.stream().noneMatch(each -> each.covers(deviceContext))))) {
                if (gone) {
                    registry.log()
                            .warn("the RDMA device "
                                    + deviceContext.device.info().name()
                                    + " was lost; closing its connections and freeing its resources");
                }
                deviceContext.retire();
            }
            if (deviceContext.isRetiring() && deviceContext.windDown(registry.conductor())) {
                open.remove(deviceContext);
                if (open.stream().noneMatch(other -> other.device.equals(deviceContext.device))) {
                    unwatch(deviceContext.device);
                }
                deviceContext.close();
                table.remove(deviceContext.counters);
            }
        }
    }

    @Override
    public void close() {
        open.forEach(DeviceContext::close);
    }
}
