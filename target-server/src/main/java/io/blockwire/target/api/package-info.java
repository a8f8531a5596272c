/**
 * The daemon's HTTP API, on its own socket and on the network. {@code openapi.yaml} among the resources specifies it.
 * {@link io.blockwire.target.api.Api} has the routes, and knows no server library. {@link
 * io.blockwire.target.api.ApiHandler} connects it to Jetty.
 */
@NullMarked
package io.blockwire.target.api;

import org.jspecify.annotations.NullMarked;
