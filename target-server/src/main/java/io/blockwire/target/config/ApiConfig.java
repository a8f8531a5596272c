package io.blockwire.target.config;

import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The settings with which the API is served on the network. Immutable.
 *
 * @param address the host and port to listen on. Its scheme has no meaning
 */
public record ApiConfig(Address address, TlsIdentity identity, List<ApiToken> tokens) {
    public static final int DEFAULT_PORT = 9421;

    private static final Pattern URL = Pattern.compile("(?i)https://([^/]+?)(:\\d+)?/?");

    /** The server's certificate chain, with its own certificate first, and its private key. */
    public record TlsIdentity(List<Certificate> chain, PrivateKey key) {
        @Override
        public String toString() {
            return "a certificate and its key";
        }
    }

    /** Parses {@code https://HOST[:PORT]}. */
    public static Address parseAddress(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw new InputException(SafeText.quoted(text)
                    + " is not https://HOST[:PORT], with no path; the API is served on the network only with TLS");
        }
        return Address.parse("nvme+tcp://" + url.group(1) + Objects.toString(url.group(2), ":" + DEFAULT_PORT));
    }

    public String url() {
        return "https://" + address.authority();
    }
}
