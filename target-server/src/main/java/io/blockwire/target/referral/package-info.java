/**
 * The NVMe discovery referrals between the gateways of a Ceph pool. The packages {@code nvme} and {@code ceph} do not
 * depend on each other, and exchange the listeners through this package.
 *
 * <p>Start with {@link ReferralTable}.
 */
@NullMarked
package io.blockwire.target.referral;

import org.jspecify.annotations.NullMarked;
