package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.tls.TlsLibrary;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Changes a volume's hosts and limits. These operations take no {@link RecordLock}, so they work during a move or a
 * copy. One job's thread owns it.
 */
final class AccessOperations {
    private final JobContext context;

    AccessOperations(JobContext context) {
        this.context = context;
    }

    Job.Result limit(VolumeRequest.Limit request) {
        return context.resultFor(
                request.volume(),
                change(
                        request.volume(),
                        (_, stored) -> stored.volume()
                                .withRate(request.applyTo(stored.volume().rate()))));
    }

    Job.Result allow(VolumeRequest.Allow request) {
        ServiceConfig service = context.registry().service();
        Set<String> names = namesOf(request.host()).orElseThrow(() -> unknownHost(request.host()));
        String table = service.management().hostTables().containsKey(request.host()) ? request.host() : "";
        Credentials secrets = request.change().secrets();
        List<TlsKey> tlsKeys = Objects.requireNonNullElse(request.change().tlsKeys(), List.of());
        if (!tlsKeys.isEmpty() && names.stream().noneMatch(Nqn::isValid)) {
            throw new InputException("a TLS key is for a host with an NQN, because only NVMe/TCP has TLS");
        } else if (!tlsKeys.isEmpty()) {
            TlsLibrary.load();
        }
        if (secrets != null && names.stream().allMatch(SrpPortId::isValid)) {
            throw new InputException("a secret is for a host with an NQN or an IQN, because SRP has no authentication");
        }
        boolean hasPortId = names.stream()
                .flatMap(name -> service.management().namesInTablesWith(name).stream())
                .anyMatch(SrpPortId::isValid);
        if (table.isEmpty() && (request.change().restrictsTransportsOrAddresses() || (secrets != null && hasPortId))) {
            requireNoOtherName(request.host(), names);
        }
        if (secrets != null && names.stream().anyMatch(Nqn::isValid)) {
            Stream.concat(Stream.of(secrets.host()), Stream.ofNullable(secrets.target()))
                    .forEach(AccessOperations::checkKey);
        }
        boolean changed = change(request.volume(), (storage, stored) -> {
            if (stored.isLockedFor(JobKind.ROLLBACK) || stored.isLockedFor(JobKind.DELETE)) {
                throw RecordLock.busy(stored);
            }
            if (request.exclusive()) {
                requireNoOtherHost(stored.volume(), names);
            }
            Map<String, Grant> grants = new LinkedHashMap<>();
            stored.volume().grants().forEach(grant -> grants.put(grant.host(), grant));
            names.stream()
                    .sorted()
                    .forEach(host -> grants.put(host, grantFor(request, host, table, grants.get(host), storage)));
            // The oldest denied hosts make room, but a token may drop only the security that it has set.
            grants.values().stream()
                    .filter(grant -> grant.denied()
                            && grant.securityOwner().equals(context.caller().name()))
                    .limit(Math.max(0, grants.size() - Limits.GRANTS))
                    .toList()
                    .forEach(grant -> grants.remove(grant.host()));
            if (grants.size() > Limits.GRANTS) {
                throw new TargetException(
                        ErrorCode.EXHAUSTED,
                        "a volume can allow at most " + Limits.GRANTS + " NQNs, IQNs and SRP port ids; deny one");
            }
            return stored.volume().withGrants(List.copyOf(grants.values()));
        });
        return context.resultFor(request.volume(), changed);
    }

    private static void requireNoOtherHost(VolumeRecord volume, Set<String> names) {
        volume.allowed().stream()
                .filter(grant -> !names.contains(grant.host()))
                .findFirst()
                .ifPresent(other -> {
                    throw new TargetException(
                            ErrorCode.IN_USE,
                            "volume " + volume.name() + " admits " + other.host() + "; deny that host first");
                });
    }

    /** Refuses to restrict a host under one of its names, because it could still connect under another. */
    private void requireNoOtherName(String host, Set<String> names) {
        context.registry().service().management().hostTables().forEach((table, both) -> {
            if (both.size() > names.size() && both.containsAll(names)) {
                throw new InputException("host " + host + " has other names too; allow it by its table's name, " + table
                        + ", so that the secret, TLS key or addresses apply to all of them");
            }
        });
    }

    private static void checkKey(Secret secret) {
        try {
            secret.checkKey();
        } catch (InputException e) {
            throw new InputException("the secret " + e.getMessage());
        }
    }

    /**
     * Builds a host's grant. The host keeps the security that it has, on this volume or on another of the storage,
     * unless the token that set it changes it.
     */
    private Grant grantFor(
            VolumeRequest.Allow request, String host, String table, @Nullable Grant old, StorageState storage) {
        ServiceConfig service = context.registry().service();
        KeptSecurity kept = KeptSecurity.of(grantsToKeepFrom(host, old, storage), request.change());
        Set<HostSecurity.Part> configured =
                new HashSet<>(service.management().hostsInDoubt().getOrDefault(host, Set.of()));
        configured.addAll(HostSecurity.of(host, service.hosts(), null).parts());
        // Only the operator can tell a setting that was removed on purpose from one whose file is broken.
        if (old != null && !(context.caller().admin() && service.problems().isEmpty())) {
            configured.addAll(old.configured());
        }
        HostSecurity before = kept.security();
        HostSecurity after = request.change().applyTo(before);
        String owner = kept.owner();
        Set<HostSecurity.Part> changed = after.differencesFrom(before);
        for (HostSecurity.Part part : HostSecurity.Part.values()) {
            boolean changes = changed.contains(part);
            boolean removes = request.change().replaces(part) && !after.parts().contains(part);
            if (configured.contains(part) && (changes || removes)) {
                throw new TargetException(
                        ErrorCode.NOT_PERMITTED,
                        "host " + host + " has its " + part
                                + " in the configuration; change it in its [host.NAME] table");
            } else if (changes
                    && !before.equals(HostSecurity.NONE)
                    && !owner.equals(context.caller().name())
                    && !context.caller().equals(ApiToken.OWNER)) {
                throw new TargetException(
                        ErrorCode.NOT_PERMITTED,
                        "host " + host + " has a " + before.parts().iterator().next()
                                + " that this token did not set; change it with the token that did,"
                                + " or on the daemon's own machine");
            }
        }
        return new Grant(
                host,
                table,
                request.readOnly(),
                configured,
                after,
                after.equals(before) ? owner : context.caller().name(),
                false);
    }

    /**
     * Returns the grants whose security a host keeps. An SRP port id takes a secret or TLS key from another name of its
     * host too, so that the host cannot avoid authentication by using SRP.
     */
    private List<Grant> grantsToKeepFrom(String host, @Nullable Grant old, StorageState storage) {
        List<Grant> own =
                old != null && !old.securityOwner().isEmpty() ? List.of(old) : storage.grantsWithSecurity(host);
        if (!SrpPortId.isValid(host)
                || own.stream().anyMatch(grant -> grant.security().mustAuthenticate())) {
            return own;
        }
        return context.registry().service().management().namesInTablesWith(host).stream()
                .sorted()
                .flatMap(name -> storage.grantsWithSecurity(name).stream())
                .filter(grant -> grant.security().mustAuthenticate())
                .findFirst()
                .map(List::of)
                .orElse(own);
    }

    Job.Result deny(VolumeRequest.Deny request) {
        Optional<Set<String>> named = namesOf(request.host());
        boolean changed = change(request.volume(), (_, stored) -> {
            List<Grant> grants = stored.volume().grants();
            // A host that has several names loses its access under all of them.
            Set<String> names = new HashSet<>(named.orElse(Set.of()));
            context.registry().service().management().hostTables().values().stream()
                    .filter(both -> named.filter(each -> !Collections.disjoint(each, both))
                            .isPresent())
                    .forEach(names::addAll);
            Set<String> tables = grants.stream()
                    .filter(grant ->
                            names.contains(grant.host()) || grant.table().equals(request.host()))
                    .map(Grant::table)
                    .filter(table -> !table.isEmpty())
                    .collect(Collectors.toSet());
            if (named.isEmpty() && tables.isEmpty()) {
                throw unknownHost(request.host());
            }
            Predicate<Grant> isHost = grant -> names.contains(grant.host()) || tables.contains(grant.table());
            Predicate<Grant> isForgotten = isHost.and(grant -> request.forget()
                    && grant.securityOwner().equals(context.caller().name()));
            return stored.volume()
                    .withGrants(grants.stream().filter(isForgotten.negate()).toList())
                    .deny(isHost);
        });
        return context.resultFor(request.volume(), changed);
    }

    /** Returns the names that a request's host stands for, or empty if it is not a host. */
    private Optional<Set<String>> namesOf(String host) {
        return Optional.ofNullable(
                        context.registry().service().management().hostTables().get(host))
                .or(() -> Export.parseHostName(host).map(Set::of));
    }

    private static InputException unknownHost(String host) {
        return new InputException(
                SafeText.quoted(host) + " is not " + Export.HOST_NAMES + " or the name of a [host.NAME] table");
    }

    /**
     * Changes a volume's record, waits until the record has its full effect on every gateway, and returns whether it
     * has changed. It waits even if not, because the request may repeat one that has not had its effect yet. While a
     * transaction has prepared the record, it waits for that first, and then finds the volume wherever it is.
     */
    private boolean change(String name, BiFunction<StorageState, StoredVolume, VolumeRecord> change) {
        AtomicBoolean changed = new AtomicBoolean();
        AtomicReference<@Nullable Located> written = new AtomicReference<>();
        boolean done = context.job()
                .await(
                        () -> {
                            Located found = context.directory().requireManaged(context.caller(), name);
                            Optional<StoredVolume> after = found.storage()
                                    .update(
                                            found.key(),
                                            stored -> stored.map(before -> {
                                                VolumeRecord next = isChangeable(before, found)
                                                        ? change.apply(found.storage(), before)
                                                        : before.volume();
                                                changed.set(!next.equals(before.volume()));
                                                return changed.get() ? before.with(next) : before;
                                            }));
                            written.set(found);
                            return after.filter(stored -> isChangeable(stored, found))
                                    .isPresent();
                        },
                        ServedVolume.MAX_PAUSE_MS);
        Located found = requireNonNull(written.get());
        if (!done) {
            throw RecordLock.busy(found.stored());
        }
        context.job().onCommitted();
        context.enforce(found.storage(), found.key());
        return changed.get();
    }

    private static boolean isChangeable(StoredVolume stored, Located expected) {
        return stored.pending() == null
                && stored.volume().hasImage()
                && stored.volume().identity().equals(expected.volume().identity());
    }
}
