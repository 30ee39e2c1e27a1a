import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { JAVA_LOGGING, type JavaOptions, javaCommand, mavenClasspath } from "./java.js";
import { freePort, LOOPBACK } from "./ports.js";
import { issueCertificates, newPassword, openssl, type Secured, type SecurityOptions } from "./security.js";
import { type Address, type Plan, type Server, startServer } from "./server.js";

export type ArtemisOptions = SecurityOptions & JavaOptions;

export const ARTEMIS_VERSION = "2.57.0";
const ARTEMIS = ["artemis-jakarta-server", "artemis-amqp-protocol", "artemis-jakarta-client"].map(
  (artifact) => `org.apache.artemis:${artifact}:${ARTEMIS_VERSION}`,
);
const LAUNCHER = fileURLToPath(new URL("ArtemisBroker.java", import.meta.url));
const USER = "repcast";
const PERMISSIONS = [
  "send",
  "consume",
  "browse",
  "manage",
  ...["Address", "DurableQueue", "NonDurableQueue"].flatMap((thing) => [`create${thing}`, `delete${thing}`]),
];

export function startArtemis(options: ArtemisOptions & { secure: true }): Promise<Server & Secured>;
export function startArtemis(options?: ArtemisOptions): Promise<Server>;
export function startArtemis(options: ArtemisOptions = {}): Promise<Server> {
  return startServer("artemis", (folder) => prepare(folder, options));
}

async function prepare(folder: string, options: ArtemisOptions): Promise<Plan<Address & Partial<Secured>>> {
  const classpath = await mavenClasspath([...ARTEMIS, ...JAVA_LOGGING]);
  const port = await freePort();
  const security = options.secure ? await secure(folder, options) : undefined;
  const login = security ? [security.details.user, security.details.password] : [];
  const configFile = join(folder, "broker.xml");
  await writeFile(configFile, brokerXml(acceptor("plain", port), security?.acceptor));

  return {
    details: { url: `jms://${security ? `${login.join(":")}@` : ""}${LOOPBACK}:${port}`, port, ...security?.details },
    command: await javaCommand(
      classpath,
      [
        `-Dartemis.instance=${folder}`,
        "-Dorg.slf4j.simpleLogger.log.org.apache.activemq.audit=off",
        LAUNCHER,
        pathToFileURL(configFile).href,
        ...login,
      ],
      options.jvmFlags,
    ),
    ready: /Artemis is ready/,
    haltSignal: "SIGTERM",
    killSignal: "SIGKILL",
  };
}

function acceptor(name: string, port: number, parameters: readonly string[] = []): string {
  const query = ["protocols=AMQP,CORE", ...parameters].join(";");
  return `<acceptor name="${name}">tcp://${LOOPBACK}:${port}?${query}</acceptor>`;
}

function brokerXml(plainAcceptor: string, tlsAcceptor: string | undefined): string {
  return `<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
  <name>repcast-test</name>
  <persistence-enabled>true</persistence-enabled>
  <journal-type>NIO</journal-type>
  <journal-pool-files>10</journal-pool-files>
  <max-disk-usage>-1</max-disk-usage>
  <jmx-management-enabled>false</jmx-management-enabled>
  <acceptors>${plainAcceptor}${tlsAcceptor ?? ""}</acceptors>
  <security-enabled>${tlsAcceptor !== undefined}</security-enabled>
  <security-settings><security-setting match="#">
    ${PERMISSIONS.map((type) => `<permission type="${type}" roles="clients"/>`).join("")}
  </security-setting></security-settings>
  <address-settings><address-setting match="#">
    <auto-create-addresses>true</auto-create-addresses>
    <auto-create-queues>true</auto-create-queues>
    <auto-delete-addresses>false</auto-delete-addresses>
    <auto-delete-queues>false</auto-delete-queues>
    <address-full-policy>PAGE</address-full-policy>
  </address-setting></address-settings>
</core></configuration>\n`;
}

async function secure(folder: string, options: SecurityOptions): Promise<{ details: Secured; acceptor: string }> {
  const { server, client } = await issueCertificates(folder, USER);
  const [tlsPort, password] = [await freePort(), newPassword()];
  await openssl(folder, `pkcs12 -export -in server.crt -inkey server.key -out server.p12 -passout pass:${password}`);
  return {
    details: { tlsPort, user: USER, password, certificates: client },
    acceptor: acceptor("tls", tlsPort, [
      "sslEnabled=true",
      `keyStorePath=${join(folder, "server.p12")}`,
      `keyStorePassword=${password}`,
      "trustStoreType=PEMCA",
      `trustStorePath=${server.ca}`,
      options.requireClientCertificate ? "needClientAuth=true" : "wantClientAuth=true",
    ]),
  };
}
