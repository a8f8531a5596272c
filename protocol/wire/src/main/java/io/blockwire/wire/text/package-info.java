/**
 * The text forms that users type and read: addresses, sizes, CPU lists and enum values. The parsers report bad input
 * with an {@link InputException}. {@link SafeText} escapes untrusted text before it is printed.
 */
@NullMarked
package io.blockwire.wire.text;

import org.jspecify.annotations.NullMarked;
