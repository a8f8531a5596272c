/**
 * CSI's Node service. It runs nvme-cli, mkfs and mount, and reads all state from the kernel and the disk. It has no
 * access to the volume API.
 */
@NullMarked
package io.blockwire.csi.node;

import org.jspecify.annotations.NullMarked;
