/**
 * Persistent reservations, in a form that NVMe and SCSI share: which hosts are registered with a volume, which host
 * holds the reservation, and what I/O that forbids. {@link io.blockwire.target.reservation.ReservationTransition} has
 * the rules for each change, and {@link io.blockwire.target.reservation.ReservationState} decides on access.
 */
@NullMarked
package io.blockwire.target.reservation;

import org.jspecify.annotations.NullMarked;
