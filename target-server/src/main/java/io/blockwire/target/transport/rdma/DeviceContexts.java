package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.target.config.TargetConfig;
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
        boolean covers(DeviceContext domain) {
            return trust.equals(domain.trust) && (device == null || device.equals(domain.device));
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
            throw new FabricException(device.info().name() + " is gone", Errno.ENODEV);
        }
        for (DeviceContext domain : open) {
            if (domain.device.equals(device) && domain.trust.equals(trust) && !domain.isRetiring()) {
                return domain;
            }
        }
        DeviceContext domain = new DeviceContext(device, protocol, provider, trust, config, table, errors);
        open.add(domain);
        if (watched.add(device)) {
            registry.conductor().epoll().add(device.eventFd(), () -> {
                device.dispatchEvents();
                if (device.isGone()) {
                    unwatch(device);
                }
            });
        }
        return domain;
    }

    private void unwatch(RdmaDevice device) {
        if (watched.remove(device)) {
            registry.conductor().epoll().remove(device.eventFd());
        }
    }

    /** Takes the domains whose device or listeners have gone a step further towards their end. */
    void reconcile() {
        for (DeviceContext domain : List.copyOf(open)) {
            boolean gone = domain.device.isGone();
            if (!domain.isRetiring()
                    && (gone
                            || (domain.sessions.isEmpty()
                                    && listeners.stream().noneMatch(each -> each.covers(domain))))) {
                if (gone) {
                    registry.log()
                            .warn("the device " + domain.device.info().name() + " was lost; freeing what it held");
                }
                domain.retire();
            }
            if (domain.isRetiring() && domain.letGo(registry.conductor())) {
                open.remove(domain);
                if (open.stream().noneMatch(other -> other.device.equals(domain.device))) {
                    unwatch(domain.device);
                }
                domain.close();
                table.remove(domain.counters);
            }
        }
    }

    @Override
    public void close() {
        open.forEach(DeviceContext::close);
    }
}
