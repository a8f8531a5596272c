package io.blockwire.csi.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The daemons that the controller may ask: one, or several gateways of the same Ceph pools. Thread-safe. */
public final class Gateways implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateways.class);
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

    /** How long the other gateways may take to add their paths, once one has answered. */
    private static final long OTHERS_WAIT_S = 5;

    private final HttpClient http;
    private final List<Gateway> all;
    private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();

    /** The gateway that answered last. It is asked first, so that a dead one delays only one call. */
    private volatile Gateway preferred;

    /** What a gateway has answered. */
    public record Answer(Gateway gateway, JsonNode json) {}

    /** Without {@code caFile}, the Java runtime's certificate authorities are trusted. */
    public Gateways(List<String> urls, Path tokenFile, @Nullable Path caFile) {
        String _ = Gateway.readToken(tokenFile);
        HttpClient.Builder builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIMEOUT);
        if (caFile != null) {
            builder.sslContext(trusting(caFile));
        }
        http = builder.build();
        all = urls.stream().map(url -> new Gateway(http, url, tokenFile)).toList();
        preferred = all.getFirst();
    }

    private static SSLContext trusting(Path caFile) {
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (Certificate certificate : readCertificates(caFile)) {
                store.setCertificateEntry("ca" + store.size(), certificate);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Collection<? extends Certificate> readCertificates(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            Collection<? extends Certificate> certificates =
                    CertificateFactory.getInstance("X.509").generateCertificates(in);
            if (!certificates.isEmpty()) {
                return certificates;
            }
        } catch (GeneralSecurityException | IOException e) {
            // It is reported below.
        }
        throw new InputException(
                SafeText.quoted(file.toString()) + " cannot be read, or has no certificate in PEM form");
    }

    public boolean hasSeveral() {
        return all.size() > 1;
    }

    private List<Gateway> inOrder() {
        return Stream.concat(Stream.of(preferred), all.stream()).distinct().toList();
    }

    /** Runs a query on the first gateway that is available. */
    public <T> T first(Function<Gateway, T> query) {
        return search(gateway -> Optional.of(query.apply(gateway))).orElseThrow();
    }

    /**
     * Finds a volume or snapshot, on the first gateway that has it. The result is empty only if all gateways have
     * answered, because an absent one could still serve a volume that the others do not know.
     */
    public Optional<Answer> find(String path) {
        return search(gateway -> gateway.find(path).map(json -> new Answer(gateway, json)));
    }

    private <T> Optional<T> search(Function<Gateway, Optional<T>> query) {
        CsiException unavailable = null;
        for (Gateway gateway : inOrder()) {
            try {
                Optional<T> found = query.apply(gateway);
                if (found.isPresent()) {
                    preferred = gateway;
                    return found;
                }
            } catch (CsiException e) {
                if (e.code() != Status.Code.UNAVAILABLE) {
                    throw e;
                }
                unavailable = e;
            }
        }
        if (unavailable != null) {
            throw unavailable;
        }
        return Optional.empty();
    }

    /** Returns {@code known}, and the answers of those other gateways that have the same path and answer soon. */
    public List<Answer> withOthers(Answer known, String path) {
        List<CompletableFuture<Optional<Answer>>> asked = all.stream()
                .map(gateway -> gateway.equals(known.gateway)
                        ? CompletableFuture.completedFuture(Optional.of(known))
                        : CompletableFuture.supplyAsync(
                                        () -> gateway.find(path).map(json -> new Answer(gateway, json)), threads)
                                .orTimeout(OTHERS_WAIT_S, TimeUnit.SECONDS)
                                .exceptionally(_ -> {
                                    LOG.warn(
                                            "{} does not answer, so the publication of {} has no path through it",
                                            gateway,
                                            path);
                                    return Optional.empty();
                                }))
                .toList();
        return asked.stream()
                .map(CompletableFuture::join)
                .flatMap(Optional::stream)
                .toList();
    }

    @Override
    public void close() {
        http.shutdownNow();
        threads.shutdown();
    }
}
