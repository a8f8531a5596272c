/** CSI's Controller service. Each call becomes requests of the volume API, and the target holds all state. */
@NullMarked
package io.blockwire.csi.controller;

import org.jspecify.annotations.NullMarked;
