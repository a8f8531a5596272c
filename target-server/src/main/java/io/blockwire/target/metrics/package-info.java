/** The counters as Prometheus scrapes them. Names and labels are an interface, which docs/monitoring.md lists. */
@NullMarked
package io.blockwire.target.metrics;

import org.jspecify.annotations.NullMarked;
