package io.blockwire.target.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A bearer token of the API, and what it may do. It keeps only a hash of the token. Immutable.
 *
 * @param hash the token's SHA-256, in hexadecimal
 * @param storages the names of the storages that it may see and change, unless it is an {@code admin}
 * @param admin whether it may use every storage, see what the operator has configured, and reload
 * @param readOnly whether it may neither change anything nor read a snapshot's data
 */
public record ApiToken(String name, String hash, Set<String> storages, boolean admin, boolean readOnly) {
    /** The daemon's owner or root, on the daemon's socket. No configured token can have this name. */
    public static final ApiToken OWNER = new ApiToken("(socket)", "", Set.of(), true, false);

    /** The characters of a bearer token (RFC 6750, 2.1), and enough of them that it cannot be guessed. */
    private static final Pattern FORM = Pattern.compile("[A-Za-z0-9._~+/=-]{16,512}");

    /** Reads the token in a file. */
    public static String read(Path file) {
        String token = Secret.read(file, false).reveal();
        if (!FORM.matcher(token).matches()) {
            throw new InputException("the token in " + SafeText.quoted(file.toString())
                    + " must have 16 to 512 letters, digits and . _ ~ + / = -;"
                    + " make one with `openssl rand -hex 32`");
        }
        return token;
    }

    public static String hashOf(String token) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(token.getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    public boolean maySee(String storage) {
        return admin || storages.contains(storage);
    }
}
