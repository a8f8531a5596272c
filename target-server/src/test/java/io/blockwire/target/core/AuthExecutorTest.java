package io.blockwire.target.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests the round-robin order of authentication jobs. */
class AuthExecutorTest {
    @Test
    void aPeerWaitsForAtMostOneJobOfEachOtherPeer() {
        Deque<Runnable> thread = new ArrayDeque<>();
        AuthExecutor authExecutor = new AuthExecutor(thread::add, Runnable::run);
        List<String> done = new ArrayList<>();
        for (String peer : List.of("flood", "flood", "flood", "host", "host")) {
            authExecutor.run(peer, () -> {}, _ -> done.add(peer));
        }
        while (!thread.isEmpty()) {
            thread.remove().run();
        }
        assertThat(done).containsExactly("flood", "host", "flood", "host", "flood");
    }
}
