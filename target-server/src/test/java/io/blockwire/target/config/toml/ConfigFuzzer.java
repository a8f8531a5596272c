package io.blockwire.target.config.toml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.PemFiles;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TestCertificate;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.SecretFile;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.CpuList;
import io.blockwire.wire.text.Durations;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import io.blockwire.wire.text.Sizes;
import io.blockwire.wire.text.UserPaths;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.tomlj.Toml;
import org.tomlj.TomlParseResult;

/**
 * The fuzz harness for what an operator writes: configuration files, secret files, and the text forms of addresses,
 * sizes, times, paths, volumes and names. The first byte of an input selects its {@link Kind}. The input is only
 * parsed, and is skipped if it would make the parser open a file outside the harness's folder. It runs on one thread.
 */
public final class ConfigFuzzer {
    private static final ScratchFolder SCRATCH = new ScratchFolder();
    private static final String KEY = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    private static final String OTHER_KEY = "DHHC-1:01:xmJwf1U7ft4huxPjTaQIQfZfCmUbyj8LcukJiWIytx5h1akD:";
    private static final List<Consumer<String>> TEXT_FORMS = List.of(
            text -> assertThat(Address.parse(Address.parse(text).toString())).isEqualTo(Address.parse(text)),
            text -> Sizes.format(Sizes.parse(text)),
            CpuList::parse,
            VolumeUri::parseList,
            VolumeSpec::parse,
            Nqn::checked,
            Iqn::checked,
            SecretFile::parsePath,
            text -> assertThat(Network.parse(Network.parse(text).toString())).isEqualTo(Network.parse(text)),
            text -> TlsKey.parseLines(text)
                    .forEach(key -> assertThat(TlsKey.parse(key.reveal())).isEqualTo(key)),
            Sizes::parseBandwidth,
            text -> assertThat(Durations.parse(text).toMillis()).isNotNegative(),
            text -> assertThat(UserPaths.parse(text).toString()).doesNotStartWith("~"));

    private enum Kind {
        CONFIGURATION,
        TEXT,
        SECRET,
        TOKEN,
        PEM
    }

    static {
        SCRATCH.folder("etc");
        SCRATCH.folder("etc/blockwire.d");
        SCRATCH.write("etc/api.pem", FuzzStep.of(TestCertificate.PEM));
        SCRATCH.write("etc/host.key", FuzzStep.of(KEY));
        SCRATCH.write("etc/host.psk", FuzzStep.of(Secrets.TLS_KEY));
        SCRATCH.write("etc/target.key", FuzzStep.of(OTHER_KEY));
    }

    private ConfigFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            try {
                parse(steps.getFirst(), steps.subList(1, steps.size()));
            } catch (InputException e) {
                assertThat(e.getMessage()).isNotBlank();
            }
        });
    }

    private static void parse(FuzzStep first, List<FuzzStep> others) {
        switch (first.oneOf(Kind.values())) {
            case CONFIGURATION ->
                readConfiguration(
                        first.rest(),
                        others.isEmpty() ? FuzzStep.of("#") : others.getFirst().rest());
            case TEXT -> TEXT_FORMS.get(first.u8() % TEXT_FORMS.size()).accept(new String(first.rest(), UTF_8));
            case SECRET -> Secret.read(SCRATCH.write("secret", first.rest()), true);
            case TOKEN -> ApiToken.read(SCRATCH.write("token", first.rest()));
            case PEM -> {
                Path file = SCRATCH.write("pem", first.rest());
                PemFiles.readKey(file, PemFiles.readCertificates(file).getFirst());
            }
        }
    }

    private static void readConfiguration(byte[] main, byte[] fragment) {
        Path file = SCRATCH.write("etc/blockwire.toml", main);
        if (namesOnlyLocalSecrets(file)
                && namesOnlyLocalSecrets(SCRATCH.write("etc/blockwire.d/more.toml", fragment))) {
            ConfigLoader configuration = new ConfigLoader(file, 1L << 30);
            configuration
                    .problems()
                    .forEach(problem -> assertThat(problem.toString()).doesNotContain("\n"));
            configuration.service();
        }
    }

    /**
     * Returns whether every secret, token or PEM file that a configuration file names is in the configuration's own
     * folder.
     */
    private static boolean namesOnlyLocalSecrets(Path file) {
        String text = ConfigText.read(file, new ArrayList<>()).orElse("");
        if (!text.contains("secret") && !text.contains("tls-key") && !text.contains("api") && !text.contains("\\")) {
            return true;
        }
        TomlParseResult toml;
        try {
            toml = Toml.parse(text);
        } catch (RuntimeException | AssertionError | StackOverflowError e) {
            return true; // ConfigLoader cannot parse this text either
        }
        return toml.hasErrors()
                || toml.entryPathSet().stream()
                        .filter(entry -> entry.getKey().getLast().matches("(?s).*(file|key|certificate)"))
                        .noneMatch(entry -> String.valueOf(entry.getValue()).contains("/"));
    }

    public static List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>(configurations());
        List<String> texts = List.of(
                "nvme+rdma://[::1%lo]:4420",
                "1.5 GiB",
                "0-3,8",
                "nvme+tcp://127.0.0.1:1/nqn.2026-12.a:b/1,nvme+tcp://127.0.0.2",
                "file:../a,,b.img,size=1M,block=4k,ro",
                "nqn.2026-12.a:b",
                "iqn.2026-12.a:B",
                "host.key",
                "2001:db8::/32",
                Secrets.TLS_KEY + "\r\n" + Secrets.TLS_KEY_SHA384,
                "0.5M/s",
                "1h 1.5m30s",
                "~/a");
        IntStream.range(0, texts.size()).forEach(form -> seeds.add(FuzzStep.of(Kind.TEXT, form, texts.get(form))));
        seeds.add(FuzzStep.of(Kind.SECRET, OTHER_KEY));
        seeds.add(FuzzStep.of(Kind.SECRET, KEY.getBytes(StandardCharsets.UTF_16)));
        seeds.add(FuzzStep.of(Kind.TOKEN, "0123456789abcdef\r\n"));
        seeds.add(FuzzStep.of(Kind.PEM, TestCertificate.PEM));
        seeds.add(FuzzStep.of(Kind.CONFIGURATION, """
        storage.a = {source = 'rbd:pool', overcommit = 1.5}
        storage.b.source = 'volumes'
        [api]
        listen = 'https://127.0.0.1:9421'
        certificate = 'api.pem'
        key = 'api.pem'
        token.t = {file = 'host.key', storages = ['a'], read-only = true}
        """));
        return seeds;
    }

    private static List<byte[]> configurations() {
        return List.of(
                FuzzStep.of(Kind.CONFIGURATION, """
                        listen = ['iscsi://127.0.0.1',
                          {address = 'nvme+tcp://[::1]:1', ana = 'non-optimized', domain = 'b', tls = 'required'}]
                        [export.a]
                        allow-any-host = true
                        listen = "iscsi://127.0.0.1"
                        volume.1 = {source = 'ram:1M', block = 4096, iops = 100, bandwidth = '1M/s'}
                        """),
                FuzzStep.join(FuzzStep.of(Kind.CONFIGURATION, """
                        [host.h]
                        nqn = 'nqn.2026-12.a:h'
                        iqn = "iqn.2026-12.a:\\u0068"
                        srp-port-id = ['0x0000000000000000BA599FFFFE010203']
                        secret-file = 'host.key'
                        target-secret-file = 'target.key'
                        hash = 'SHA-384'
                        tls-key-file = 'host.psk'
                        allow-plain-text = ['iscsi']
                        addresses = ['192.0.2.0/24', '::1']
                        dh-group = 'ffdhe2048'
                        queue-depth = 8
                        connections = 4
                        """), FuzzStep.of("""
                        [export.b]
                        nqn = 'nqn.2026-12.a:b'
                        iqn = 'iqn.2026-12.a:b'
                        hosts = ['h']
                        read-only-hosts = ['iqn.2026-12.a:c']
                        [export.b.volume.2]
                        source = 'disk.img'
                        size = '1G'
                        read-only = true
                        """)));
    }
}
