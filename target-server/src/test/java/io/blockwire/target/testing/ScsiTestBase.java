package io.blockwire.target.testing;

/**
 * The base class of SCSI tests. Its target has four listeners: NVMe/RDMA, iSCSI twice, and iSER. The test's thread owns
 * it.
 */
public abstract class ScsiTestBase extends TargetTestBase {
    protected static final int TCP = 1;
    protected static final int OTHER_TCP = 2;
    protected static final int ISER = 3;
    protected static final String LISTEN =
            "listen = ['nvme+rdma://127.0.0.1:4420', 'iscsi://127.0.0.1:0', 'iscsi://127.0.0.2:0',"
                    + " 'iser://127.0.0.1']\n";

    protected static String exporting(String... sources) {
        return LISTEN + TargetFixture.export("default", sources);
    }

    protected ScsiHost connectTo(int port) {
        return ScsiHost.connectTo(fixture.target, port);
    }

    /** Serves the default export, and logs in to it over TCP. */
    protected ScsiHost serve(String... sources) {
        fixture.start(exporting(sources));
        return connectTo(TCP).login();
    }

    protected ScsiHost loginAnotherHost(String name, int port) {
        return connectTo(port).login(ScsiHost.NAME + name, "default");
    }

    protected static byte[] hex(String text) {
        return IscsiPdu.hex(text);
    }
}
