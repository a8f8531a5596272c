package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests the daemon's warm-up, and the compiler options that the launcher gives it. */
class WarmUpIT extends PackagedCommandTestBase {
    @Test
    void theWarmUpShowsInOneLineOfTheLogAndNowhereElse() throws Exception {
        ProcessBuilder serve = launcher(
                "serve",
                "--listen=nvme+tcp://127.0.0.1:0",
                "--listen=iscsi://127.0.0.1:0",
                "--pool-size=32M",
                "ram:4M",
                "a.img,size=4M");
        serve.command().remove(NO_WARM_UP);
        Process daemon = awaitReady(withLogFile(serve).start()).process();
        while (daemon.isAlive() && !log().contains("I/O path")) {
            Thread.sleep(50);
        }
        assertThat(log().lines().filter(line -> line.matches(".*(I/O path|controller|session|WARN|ERROR).*")))
                .singleElement()
                .asString()
                .contains("warmed up the I/O path with");
        assertThat(run("trace").out()).doesNotContain("127.0.0.1:0", "controller", "session");
        assertThat(Files.readAllBytes(folder.resolve("a.img"))).containsOnly(0);
    }

    /** The JVM ignores an option that names no method, so a renaming would silently undo it. */
    @Test
    void eachMethodThatTheLauncherKeepsFromBeingInlinedExists() throws Exception {
        String script = "source \"$0\"; printf '%s\\n' \"${flags[@]}\"";
        List<String> methods = run(processBuilder(Stream.of("bash", "-c", script, ROOT + "/tools/packaging/jvm.sh")))
                .out()
                .lines()
                .filter(flag -> flag.contains("dontinline,"))
                .map(flag -> flag.substring(flag.indexOf(',') + 1))
                .toList();
        assertThat(methods).isNotEmpty().allSatisfy(method -> {
            String[] parts = method.split("::", -1);
            Class<?> owner = Class.forName(parts[0], false, getClass().getClassLoader());
            assertThat(Stream.concat(
                            Stream.of("*"),
                            Stream.of(owner.getDeclaredMethods()).map(Method::getName)))
                    .contains(parts[1]);
        });
    }
}
