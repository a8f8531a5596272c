package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.target.config.Export;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Runs libiscsi's conformance suite over TCP, through two listeners. docs/scsi.md explains each test that is expected
 * to fail or to skip.
 */
@Tag("system")
class ScsiConformanceIT extends PackagedCommandTestBase {
    private static final Path SUITE = Path.of("/usr/bin/iscsi-test-cu");
    private static final List<String> FAILURES = CephTestCluster.isEnabled()
            ? List.of("GetLBAStatus.UnmapSingle")
            : List.of("GetLBAStatus.UnmapSingle", "WriteSame10.UnmapUntilEnd");
    private static final String MAY_SKIP = "(Sanitize|WriteAtomic16|PreventAllow|StartStopUnit|NoMedia|ReadOnly)\\..*";

    @Test
    @Tag("volume-contract")
    @Timeout(900)
    void onlyTheKnownTestsFailOrSkip() throws Exception {
        assumeTrue(Files.exists(SUITE) || System.getenv("CI") != null, "needs libiscsi-bin");
        String volume = CephTestCluster.isEnabled()
                ? "rbd:rbd/" + CephTestCluster.shared().createImage(128)
                : "disk.img,size=128M";
        RunningDaemon daemon = awaitReady(
                withLogFile(launcher("serve", "--listen=iscsi://127.0.0.1:0", "--listen=iscsi://127.0.0.2:0", volume))
                        .start());
        Stream<String> urls = daemon.addresses().stream().map(address -> address + "/" + Export.DEFAULT_IQN + "/0");
        String out = run(processBuilder(Stream.concat(Stream.of(SUITE.toString(), "-d", "-v", "-t", "ALL"), urls)))
                .out();

        Map<String, String> tests = new LinkedHashMap<>();
        String suite = "";
        Matcher part = Pattern.compile("(?ms)^Suite: (\\S+)|^  Test: (\\S+) \\.\\.\\.(.*?(?<!\\[)(?:passed|FAILED))")
                .matcher(out);
        while (part.find()) {
            if (part.group(1) != null) {
                suite = part.group(1);
            } else {
                tests.put(suite + "." + part.group(2), part.group(3));
            }
        }
        assertThat(tests).as(out).hasSize(230);
        assertThat(tests.keySet().stream().filter(name -> tests.get(name).endsWith("FAILED")))
                .as(out)
                .containsExactlyElementsOf(FAILURES);
        assertThat(tests.keySet().stream().filter(name -> tests.get(name).contains("[SKIP")))
                .as(out)
                .isNotEmpty()
                .allMatch(name -> name.matches(MAY_SKIP));
        assertThat(out).containsPattern("tests +230 +230 +" + (230 - FAILURES.size()) + " ");
        assertThat(log()).doesNotContain("ERROR");
    }

    @Test
    void servePrintsTheOpenIscsiCommandAndOurHostCommandsRefuseAnIscsiAddress() throws Exception {
        RunningDaemon daemon = awaitReady(withLogFile(launcher(
                        "serve", "--listen=iscsi://127.0.0.1:0", "--allow-host=IQN.2026-12.com.example:a", "ram:1M"))
                .start());
        String address = daemon.addresses().getFirst();
        assertThat(daemon.startupLines().getFirst()).contains("LUN 0 of " + Export.DEFAULT_IQN);
        assertThat(daemon.startupLines().getLast())
                .contains("iscsiadm -m discovery -t st -p " + address.substring("iscsi://".length()));
        expectOneLine(run("info", address), 2, "NVMe only");
        expectOneLine(run("discover", address), 2, "NVMe only");
    }
}
