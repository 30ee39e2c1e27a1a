import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { condaPrefix } from "./conda.js";
import { freePort, LOOPBACK } from "./ports.js";
import { run } from "./process.js";
import { issueCertificates, newPassword, type Secured, type SecurityOptions } from "./security.js";
import { type Address, type Plan, type Server, startServer } from "./server.js";

interface Control {
  /** Runs `rabbitmqctl` against this node, and returns what it prints. */
  control(args: readonly string[]): Promise<string>;
}

export type RabbitmqServer = Server & Control;

const USER = "repcast";
const LOOPBACK_TUPLE = `{${LOOPBACK.replaceAll(".", ",")}}`;
// Erlang would start epmd as a daemon that stays. Here it is in the node's process group, and ends with it.
const LAUNCHER = 'trap : TERM; epmd & "$1"; kill $!';

export function startRabbitmq(options: SecurityOptions & { secure: true }): Promise<RabbitmqServer & Secured>;
export function startRabbitmq(options?: SecurityOptions): Promise<RabbitmqServer>;
export function startRabbitmq(options: SecurityOptions = {}): Promise<RabbitmqServer> {
  return startServer("rabbitmq", (folder) => prepare(folder, options));
}

async function prepare(folder: string, options: SecurityOptions): Promise<Plan<Address & Control & Partial<Secured>>> {
  const prefix = await condaPrefix("rabbitmq-server", "set AMQP_URL to a RabbitMQ of your own");
  const scripts = join(prefix, "lib", "rabbitmq", "sbin");
  const port = await freePort();
  const security = options.secure ? await secure(folder, options) : undefined;
  const { user, password } = security?.details ?? { user: "guest", password: "guest" };
  const settings = [
    `listeners.tcp.1 = ${LOOPBACK}:${port}`,
    `default_user = ${user}`,
    `default_pass = ${password}`,
    ...(security?.settings ?? []),
  ];
  await writeFile(join(folder, "rabbitmq.conf"), `${settings.join("\n")}\n`);
  const env = await nodeEnvironment(folder, prefix);

  return {
    details: {
      url: `amqp://${user}:${password}@${LOOPBACK}:${port}`,
      port,
      control: (args) => run({ program: join(scripts, "rabbitmqctl"), args, env, cwd: folder }),
      ...security?.details,
    },
    command: { program: "/bin/sh", args: ["-c", LAUNCHER, folder, join(scripts, "rabbitmq-server")], env },
    ready: /Server startup complete/,
    haltSignal: "SIGTERM",
    killSignal: "SIGKILL",
  };
}

/** Keeps the node's files, cookie and ports apart from those of any other RabbitMQ on the machine. */
async function nodeEnvironment(folder: string, prefix: string): Promise<NodeJS.ProcessEnv> {
  const distributionPort = String(await freePort());
  return {
    PATH: `${join(prefix, "bin")}${delimiter}${process.env.PATH}`,
    HOME: folder,
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: String(await freePort()),
    // Idle schedulers would otherwise spin, on cores that the tests need.
    ERL_FLAGS: `-start_epmd false -kernel inet_dist_use_interface ${LOOPBACK_TUPLE} +sbwt none +sbwtdcpu none +sbwtdio none +fnu`,
    RABBITMQ_NODENAME: "rabbit@localhost",
    RABBITMQ_DIST_PORT: distributionPort,
    RABBITMQ_CONF_ENV_FILE: join(folder, "rabbitmq-env.conf"),
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, "advanced.config"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "enabled_plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_LOG_BASE: folder,
    RABBITMQ_LOGS: "-",
  };
}

async function secure(folder: string, options: SecurityOptions): Promise<{ details: Secured; settings: string[] }> {
  const { server, client } = await issueCertificates(folder, USER);
  const tlsPort = await freePort();
  return {
    details: { tlsPort, user: USER, password: newPassword(), certificates: client },
    settings: [
      `listeners.ssl.1 = ${LOOPBACK}:${tlsPort}`,
      `ssl_options.cacertfile = ${server.ca}`,
      `ssl_options.certfile = ${server.cert}`,
      `ssl_options.keyfile = ${server.key}`,
      "ssl_options.verify = verify_peer",
      `ssl_options.fail_if_no_peer_cert = ${options.requireClientCertificate === true}`,
    ],
  };
}
