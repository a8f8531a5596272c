/**
 * The NVMe discovery referrals between the gateways of a Ceph pool. The discovery service and the code that speaks to
 * Ceph do not know each other, and meet here.
 *
 * <p>Start with {@link ReferralTable}.
 */
@NullMarked
package io.blockwire.target.referral;

import org.jspecify.annotations.NullMarked;
