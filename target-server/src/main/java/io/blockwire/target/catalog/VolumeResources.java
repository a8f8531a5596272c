package io.blockwire.target.catalog;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.ceph.RbdImageOpener;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.referral.ReferralTable;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.volume.PollerContexts;
import java.util.concurrent.Executor;

/**
 * What the configured and the managed volumes of a target share. Thread-safe.
 *
 * @param state the volumes' reservations and failed syncs in the state folder
 * @param images opens RBD images, with one Ceph client for each pool
 * @param descriptors the file descriptors that volumes share with connections
 * @param blocking runs tasks that may block on a disk, each on its own thread
 */
public record VolumeResources(
        PollerContexts pollers,
        VolumeStateStore state,
        RbdImageOpener images,
        ResourceBudget descriptors,
        Executor blocking) {
    /**
     * The minimum number of file descriptors that volumes leave for hosts' connections. The reserve is normally an
     * eighth of all descriptors, up to {@link Limits#CONNECTIONS}. It never exceeds half of all descriptors, even if
     * that is below this minimum.
     */
    private static final int DESCRIPTORS_FOR_HOSTS = 64;

    /** {@code saver} runs the tasks that save reservations and the marks of failed syncs. */
    public static VolumeResources of(
            PollerContexts pollers,
            StateStore records,
            IdentityStore identities,
            ReferralTable referrals,
            ResourceBudget descriptors,
            Executor blocking,
            Executor saver) {
        return new VolumeResources(
                pollers,
                new VolumeStateStore(records, saver),
                new RbdImageOpener(identities::identityOf, referrals, blocking),
                descriptors,
                blocking);
    }

    /**
     * Takes a file descriptor from the budget until {@code claim} is closed. A store that this process has served
     * before may use the descriptors that are reserved for hosts' connections, because the store only takes back the
     * descriptor that it had.
     */
    public void takeDescriptor(Closer claim, boolean wasServed) {
        long forHosts = Math.clamp(descriptors.total() / 8, DESCRIPTORS_FOR_HOSTS, Limits.CONNECTIONS);
        if (!descriptors.tryReserve(1, wasServed ? 0 : Math.min(forHosts, descriptors.total() / 2))) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED,
                    "the remaining file descriptors are kept for hosts; " + ProcessLimits.DESCRIPTOR_ADVICE,
                    Errno.EMFILE);
        }
        claim.defer(() -> descriptors.release(1));
    }
}
