/** The CSI driver's command and its gRPC server. The controller and the node plugin are in their own packages. */
@NullMarked
package io.blockwire.csi;

import org.jspecify.annotations.NullMarked;
