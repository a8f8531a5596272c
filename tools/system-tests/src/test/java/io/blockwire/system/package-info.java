/**
 * Tests that span modules. The classes named {@code *IT} run the packaged commands as child processes; start with
 * {@link PackagedCommandTestBase}. The others run in one JVM.
 */
package io.blockwire.system;
