package io.blockwire.target.control;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.catalog.Catalog;
import io.blockwire.target.catalog.CatalogTransaction;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.core.CommandCores;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.transport.Listeners;
import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The procedure that applies a new configuration to a running target, completely or not at all. Every step that can
 * fail comes first and can be undone: opening the new volumes, binding the new listeners and saving the state. Only
 * then are the listeners and the volumes committed.
 *
 * <p>It runs on the caller's thread, which must be neither a poller (I/O) thread nor the conductor (control-plane)
 * thread, because a reload blocks on disks. The catalog's lock serializes concurrent reloads.
 */
public final class Reconfiguration {
    private final Catalog catalog;
    private final Listeners listeners;
    private final CommandCores cores;
    private final Runnable updateCores;
    private final ConductorAccess conductor;
    private final Consumer<ServiceConfig> memoryCheck;

    /**
     * Runs work on the conductor (control-plane) thread, which owns the listeners and the NVMe and SCSI command cores.
     * Work runs in the order in which it was queued.
     */
    public interface ConductorAccess {
        /** Queues {@code work} and returns at once. */
        void post(Runnable work);

        /** Queues {@code work}, waits for it, and returns its result or throws its exception. */
        <T> T call(Supplier<T> work);

        /** Queues {@code work}, waits for it, and rethrows its exception, if any. */
        default void run(Runnable work) {
            call(() -> {
                work.run();
                return true;
            });
        }
    }

    /**
     * {@code updateCores} gives the command cores the current exports and listeners, on the conductor. {@code
     * memoryCheck} throws an {@link InputException} if a configuration needs more memory than there is.
     */
    public Reconfiguration(
            Catalog catalog,
            Listeners listeners,
            CommandCores cores,
            Runnable updateCores,
            ConductorAccess conductor,
            Consumer<ServiceConfig> memoryCheck) {
        this.catalog = catalog;
        this.listeners = listeners;
        this.cores = cores;
        this.updateCores = updateCores;
        this.conductor = conductor;
        this.memoryCheck = memoryCheck;
    }

    /**
     * Carries out a reload. If it throws, no host has seen any of the changes.
     *
     * @throws InputException if the configuration or the request is wrong
     * @throws TargetException if a valid request cannot be carried out
     */
    public Reload.Result apply(Reload request) {
        ServiceConfig next = request.service().requireNoProblems();
        memoryCheck.accept(next);
        resolveAddresses(next);
        try {
            next.loadTlsIfUsed();
            return catalog.inTransaction(next, request.accepted(), transaction -> apply(request, transaction));
        } catch (FabricException e) {
            throw TargetException.of(e);
        }
    }

    /**
     * Looks up the listeners' host names on this thread, so that a slow name server does not stall the conductor
     * (control-plane) thread.
     */
    private static void resolveAddresses(ServiceConfig next) {
        try {
            next.addresses().forEach(SocketAddresses::resolve);
        } catch (FabricException e) {
            throw new TargetException(ErrorCode.NOT_FOUND, String.valueOf(e.getMessage()));
        }
    }

    private Reload.Result apply(Reload request, CatalogTransaction transaction) {
        ServiceConfig next = request.service();
        List<Reload.Change> changes = checkChanges(request, transaction);
        transaction.open(request.dryRun());
        if (request.dryRun()) {
            changes = checkChanges(request, transaction); // opening the volumes may have found more changes
            return new Reload.Result(changes, disconnectedBy(next), CompletableFuture.completedFuture(List.of()));
        }
        conductor.run(() -> listeners.bind(next.listeners(), false));
        try {
            changes = checkChanges(request, transaction); // a host may have attached since the first check
            transaction.prepare();
        } catch (RuntimeException e) {
            conductor.run(listeners::undo);
            throw e;
        }
        List<HostAttachment> disconnected = disconnectedBy(next);
        conductor.post(() -> listeners.commit(next.listeners()));
        CompletableFuture<List<String>> drained = transaction.commit();
        conductor.run(updateCores);
        return new Reload.Result(changes, disconnected, drained);
    }

    private List<HostAttachment> disconnectedBy(ServiceConfig next) {
        return ConfigDiff.disconnected(catalog.service(), next, conductor.call(cores::attachments));
    }

    /** Lists the changes. Throws if a change needs {@code --force}, and the request is neither forced nor a dry run. */
    private List<Reload.Change> checkChanges(Reload request, CatalogTransaction transaction) {
        List<Reload.Change> changes = ConfigDiff.between(
                catalog.service(), request.service(), transaction.changes(), conductor.call(cores::attachments));
        Optional<Reload.Change> needingForce =
                changes.stream().filter(Reload.Change::needsForce).findFirst();
        if (needingForce.isPresent() && !request.force() && !request.dryRun()) {
            throw new TargetException(
                    ErrorCode.NEEDS_FORCE,
                    "a change needs --force: " + needingForce.get().describe());
        }
        return changes;
    }
}
