import javax.management.Attribute;
import javax.management.ObjectName;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** Switches running nodes to another Paxos, which nodetool cannot do. Usage: VARIANT JMX_PORT... */
class SetPaxos {
    public static void main(String[] args) throws Exception {
        for (int i = 1; i < args.length; i++) {
            var url = new JMXServiceURL("service:jmx:rmi:///jndi/rmi://127.0.0.1:" + args[i] + "/jmxrmi");
            try (var jmx = JMXConnectorFactory.connect(url)) {
                jmx.getMBeanServerConnection().setAttribute(
                    new ObjectName("org.apache.cassandra.db:type=StorageProxy"),
                    new Attribute("PaxosVariant", args[0]));
            }
        }
    }
}
