package io.blockwire.target.api;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Serves the API on one network address, with TLS and bearer tokens. Thread-safe. */
public final class NetworkApi implements Resource {
    private static final Pattern BEARER = Pattern.compile("(?i)Bearer +(\\S+) *");

    /** The key store is only in memory, so its password protects nothing. */
    private static final String PASSWORD = "blockwire";

    private final Server server;
    private final ServerConnector connector;
    private final SslContextFactory.Server tls = new SslContextFactory.Server();
    private final UnauthenticatedConnections unauthenticated;
    private volatile ApiConfig config;
    private volatile boolean started;

    /** Binds the address, or throws. No request is served until {@link #start}. */
    public NetworkApi(ApiConfig config, Function<Executor, Api> api) {
        this.config = config;
        server = HttpServers.create("bw-api-tls", threads -> new ApiHandler(api.apply(threads), this::authenticate));
        unauthenticated = new UnauthenticatedConnections(server.getScheduler());
        tls.setKeyStore(keyStoreOf(config.identity()));
        tls.setKeyManagerPassword(PASSWORD);
        tls.setRenegotiationAllowed(false);
        HttpConnectionFactory http = HttpServers.http();
        http.getHttpConfiguration().addCustomizer(new SecureRequestCustomizer(false));
        http.addEventListener(unauthenticated);
        connector = new ServerConnector(server, 1, 1, new SslConnectionFactory(tls, http.getProtocol()), http);
        InetSocketAddress address = SocketAddresses.resolve(config.address());
        connector.setHost(address.getAddress().getHostAddress());
        connector.setPort(address.getPort());
        try {
            connector.open();
        } catch (IOException e) {
            String reason = Objects.requireNonNullElse(e.getCause(), e).getMessage();
            throw new TargetException(
                    Errno.text(Errno.EADDRINUSE).equals(reason) ? ErrorCode.IN_USE : ErrorCode.SYSTEM,
                    "cannot serve the API at " + config.url() + " (" + reason + "); give [api] another address");
        }
    }

    private static KeyStore keyStoreOf(ApiConfig.TlsIdentity identity) {
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setKeyEntry(
                    "api",
                    identity.key(),
                    PASSWORD.toCharArray(),
                    identity.chain().toArray(Certificate[]::new));
            return store;
        } catch (GeneralSecurityException | IOException e) {
            throw new InputException(
                    "the API's certificates are not a chain; put the server's first, and then each issuer's");
        }
    }

    /** Throws unless {@link #reconfigure} can take these settings. */
    public static void check(ApiConfig next) {
        KeyStore _ = keyStoreOf(next.identity());
    }

    public void start() {
        HttpServers.start(connector);
        started = true;
    }

    public ApiConfig config() {
        return config;
    }

    /** Returns the URL, with the port that was bound. */
    public String url() {
        return "https://"
                + new Address(config.address().scheme(), config.address().host(), connector.getLocalPort()).authority();
    }

    /** Applies new tokens to the next request, and a new certificate to the next connection. The address stays. */
    public void reconfigure(ApiConfig next) {
        boolean sameIdentity = next.identity().equals(config.identity());
        config = next;
        try {
            if (!sameIdentity) {
                tls.reload(factory -> factory.setKeyStore(keyStoreOf(next.identity())));
            }
        } catch (Exception e) {
            throw new TargetException(ErrorCode.SYSTEM, "cannot load the API's certificate: " + e.getMessage());
        }
    }

    /** Finds a request's token. Hashes are compared, so the time taken tells nothing about a token. */
    private Optional<ApiToken> authenticate(Request request) {
        Matcher bearer = BEARER.matcher(Objects.toString(request.getHeaders().get(HttpHeader.AUTHORIZATION), ""));
        String hash = bearer.matches() ? ApiToken.hashOf(bearer.group(1)) : "";
        Optional<ApiToken> token = config.tokens().stream()
                .filter(each -> each.hash().equals(hash))
                .findFirst();
        token.ifPresent(
                _ -> unauthenticated.remove(request.getConnectionMetaData().getConnection()));
        return token;
    }

    /**
     * Accepts no further connection or request. The responses in progress, as to the reload that has moved the API, are
     * still sent.
     */
    public void retire() {
        config = new ApiConfig(config.address(), config.identity(), List.of());
        connector.close();
        CompletableFuture.delayedExecutor(1, TimeUnit.MINUTES).execute(this::close);
    }

    @Override
    public void close() {
        if (started) {
            HttpServers.stop(server);
        } else {
            connector.close();
        }
    }
}
