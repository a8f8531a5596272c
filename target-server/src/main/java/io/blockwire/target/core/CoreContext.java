package io.blockwire.target.core;

import io.blockwire.target.referral.ReferralTable;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * What the NVMe or SCSI {@link CommandCore} needs from the target that runs it. It is immutable, and its parts belong
 * to the conductor (control-plane) thread.
 *
 * @param authExecutor runs cryptography, which is too slow for the conductor
 * @param log the rate-limited log of what hosts do
 * @param identities maps a name to a UUID that is the same after every restart
 */
public record CoreContext(
        Executor conductor,
        Executor authExecutor,
        LongSupplier clock,
        Consumer<String> log,
        Function<String, UUID> identities,
        HostAccess hostAccess,
        ReservationCoordinator reservationCoordinator,
        HostRegistry hostRegistry,
        ReferralTable referrals,
        int pollers) {}
