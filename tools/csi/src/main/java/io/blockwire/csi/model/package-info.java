/** What the controller and the node plugin must agree on: names, parameters, publications, secrets and errors. */
@NullMarked
package io.blockwire.csi.model;

import org.jspecify.annotations.NullMarked;
