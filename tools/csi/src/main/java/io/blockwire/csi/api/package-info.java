/** The controller's client of the volume API, on one daemon or on the gateways of one Ceph pool. */
@NullMarked
package io.blockwire.csi.api;

import org.jspecify.annotations.NullMarked;
