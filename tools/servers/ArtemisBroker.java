import org.apache.activemq.artemis.core.config.impl.SecurityConfiguration;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.spi.core.security.ActiveMQJAASSecurityManager;
import org.apache.activemq.artemis.spi.core.security.jaas.InVMLoginModule;

/** Runs Artemis from its libraries. Arguments: the URL of a broker.xml, then optionally a user and a password. */
public class ArtemisBroker {
  public static void main(String[] args) throws Exception {
    SecurityConfiguration users = new SecurityConfiguration();
    if (args.length > 1) {
      users.addUser(args[1], args[2]);
      users.addRole(args[1], "clients");
    }
    var security = new ActiveMQJAASSecurityManager(InVMLoginModule.class.getName(), users);
    var broker = new EmbeddedActiveMQ()
        .setConfigResourcePath(args[0])
        .setSecurityManager(security)
        .start();
    // Artemis logs a failure to bind, and carries on.
    if (!broker.getActiveMQServer().isActive()) System.exit(1);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      try {
        broker.stop();
      } catch (Exception failure) {
        failure.printStackTrace();
      }
    }));
    System.out.println("Artemis is ready");
    Thread.currentThread().join();
  }
}
