package io.blockwire.wire.text;

import java.math.BigInteger;
import java.net.InetAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An IPv4 or IPv6 network in CIDR notation, such as {@code 192.0.2.0/24}. Immutable.
 *
 * @param address the network's first address
 */
public record Network(InetAddress address, int prefixLength) {
    /** An IPv4 address has four decimal parts without leading zeroes, which other programs would read as octal. */
    private static final Pattern FORM = Pattern.compile(
            "((?:(?:0|[1-9]\\d{0,2})\\.){3}(?:0|[1-9]\\d{0,2})|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+)(?:/(\\d{1,3}))?");

    /** Parses a network, or a single address. It looks up no host name. */
    public static Network parse(String text) {
        Matcher form = FORM.matcher(text.strip());
        InetAddress address;
        try {
            address = InetAddress.ofLiteral(form.matches() ? form.group(1) : "");
        } catch (IllegalArgumentException e) {
            throw new InputException(SafeText.quoted(text)
                    + " is not an IP address or network; write one such as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32");
        }
        int bits = address.getAddress().length * Byte.SIZE;
        int length = form.group(2) == null ? bits : Integer.parseInt(form.group(2));
        int lowestBit = new BigInteger(1, address.getAddress()).getLowestSetBit();
        if (length > bits) {
            throw new InputException(SafeText.quoted(text) + " has a prefix length above " + bits);
        } else if (lowestBit >= 0 && lowestBit < bits - length) {
            throw new InputException(SafeText.quoted(text) + " has bits set after its prefix; write the network's"
                    + " first address, or leave out /" + length + " for this address alone");
        }
        return new Network(address, length);
    }

    /** Returns how many leading bits two addresses share, or -1 if they are of different families. */
    public static int commonPrefixLength(InetAddress first, InetAddress second) {
        byte[] a = first.getAddress();
        byte[] b = second.getAddress();
        return a.length != b.length
                ? -1
                : a.length * Byte.SIZE
                        - new BigInteger(1, a).xor(new BigInteger(1, b)).bitLength();
    }

    public boolean contains(InetAddress other) {
        return commonPrefixLength(address, other) >= prefixLength;
    }

    @Override
    public String toString() {
        return address.getHostAddress() + "/" + prefixLength;
    }
}
