/** Tests of managed volumes through the API, against a target in the test's JVM, and what they share with the ITs. */
package io.blockwire.system.volumes;
