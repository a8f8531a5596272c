/** The real target and initiator on a fake clock, link and disk, with faults that replay from a seed. */
package io.blockwire.system.sim;
