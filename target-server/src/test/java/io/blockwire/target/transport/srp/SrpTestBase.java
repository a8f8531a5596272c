package io.blockwire.target.transport.srp;

import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.SrpIus;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.nio.ByteBuffer;
import java.util.List;

/** The base class of SRP tests. Its target has an SRP, an iSER and an NVMe/RDMA listener. The test's thread owns it. */
abstract class SrpTestBase extends TargetTestBase {
    static final int SRP = 1;
    static final int ISER = 2;
    static final String LISTEN = "listen = ['nvme+rdma://127.0.0.1', 'srp://127.0.0.1', 'iser://127.0.0.1']\n";

    /** Serves the default export, and logs in to it. */
    SrpHost serve(String... sources) {
        fixture.start(LISTEN + TargetFixture.export("default", sources));
        return SrpHost.loggedIn(fixture.target, SRP);
    }

    SrpHost logIn(ByteBuffer login) {
        return new SrpHost(fixture.target, SRP, login);
    }

    SrpHost logIn(int flags) {
        return logIn(SrpIus.login("default", flags | SrpIus.IMMEDIATE));
    }

    /** Sends a write of one block, and returns its tag. */
    static long startWrite(SrpHost host, int lba, int value) {
        return host.send(SrpIus.immediate(0, ScsiInitiator.cdb("8a00", lba, 1), 68, filled(512, value)));
    }

    List<CounterTableSnapshot.Row> rows(CounterSubject subject) {
        return fixture.target.target.counters().rows(subject);
    }
}
