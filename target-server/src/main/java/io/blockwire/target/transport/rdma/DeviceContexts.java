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
import org.jspecify.annotations.Nullable;

/** The target's {@link DeviceContext} on each device for each trust domain. One lasts while a listener can reach it. */
final class DeviceContexts implements Resource {
    private final String provider;
    private final TargetConfig config;
    private final ConnectionRegistry registry;
    private final CounterTable table;
    private final CompletionErrors errors;
    private final List<DeviceContext> open = new ArrayList<>();
    private final List<Reach> listeners = new ArrayList<>();
    /** Those whose events the conductor waits for. */
    private final Set<RdmaDevice> watched = new HashSet<>();

    /** {@code device} is null for a listener on all of them. */
    private record Reach(@Nullable RdmaDevice device, TrustDomain trust) {
        boolean covers(DeviceContext deviceContext) {
            return trust.equals(deviceContext.trust) && (device == null || device.equals(deviceContext.device));
        }
    }

    DeviceContexts(String provider, TargetConfig config, ConnectionRegistry registry, CounterTable table) {
        this.provider = provider;
        this.config = config;
        this.registry = registry;
        this.table = table;
        errors = new CompletionErrors(table);
    }

    /** Keeps the domains that a listener reaches, until the result is closed. */
    Resource keep(@Nullable RdmaDevice device, TrustDomain trust) {
        Reach reach = new Reach(device, trust);
        listeners.add(reach);
        return () -> listeners.remove(reach);
    }

    /** It is made if need be: a wildcard listener also gets requests from devices that appeared after it. */
    DeviceContext on(RdmaDevice device, TrustDomain trust, UpperProtocol protocol) {
        if (device.isGone()) {
            throw new TargetException(ErrorCode.UNAVAILABLE, device.info().name() + " is gone", Errno.ENODEV);
        }
        for (DeviceContext deviceContext : open) {
            if (deviceContext.device.equals(device)
                    && deviceContext.trust.equals(trust)
                    && !deviceContext.isRetiring()) {
                return deviceContext;
            }
        }
        DeviceContext deviceContext = new DeviceContext(device, protocol, provider, trust, config, table, errors);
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

    private void unwatch(RdmaDevice device) {
        if (watched.remove(device)) {
            registry.conductor().epoll().remove(device.eventFd());
        }
    }

    /** Takes the domains whose device or listeners have gone a step further towards their end. */
    void reconcile() {
        for (DeviceContext deviceContext : List.copyOf(open)) {
            boolean gone = deviceContext.device.isGone();
            if (!deviceContext.isRetiring()
                    && (gone
                            || (deviceContext.sessions.isEmpty()
                                    && listeners.stream().noneMatch(each -> each.covers(deviceContext))))) {
                if (gone) {
                    registry.log()
                            .warn("the device " + deviceContext.device.info().name()
                                    + " was lost; freeing what it held");
                }
                deviceContext.retire();
            }
            if (deviceContext.isRetiring() && deviceContext.letGo(registry.conductor())) {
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
