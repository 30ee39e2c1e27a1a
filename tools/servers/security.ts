import { randomBytes } from "node:crypto";
import { chmod, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LOOPBACK } from "./ports.js";
import { run } from "./process.js";

export interface SecurityOptions {
  /** Adds TLS and a user with a password. */
  readonly secure?: boolean;
  /** With `secure`: `tlsPort` refuses a client that has no certificate. By default it only asks for one. */
  readonly requireClientCertificate?: boolean;
}

/** Paths of PEM files. */
export interface Certificates {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

/** What a client needs to reach a secure server. */
export interface Secured {
  readonly tlsPort: number;
  readonly user: string;
  readonly password: string;
  /** The private CA, and a client certificate whose common name is `user`. */
  readonly certificates: Certificates;
}

export function newPassword(): string {
  return randomBytes(12).toString("hex");
}

const EXTENSIONS = `[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
subjectAltName = DNS:localhost, IP:${LOOPBACK}
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
[client]
extendedKeyUsage = clientAuth
authorityKeyIdentifier = keyid
`;

export function openssl(folder: string, args: string): Promise<string> {
  return run({ program: "openssl", args: args.split(" "), cwd: folder });
}

/** Makes a CA in `folder`, and with it a certificate for the server and one for `user`. */
export async function issueCertificates(
  folder: string,
  user: string,
): Promise<{ server: Certificates; client: Certificates }> {
  const request = "req -config openssl.cnf -newkey rsa:2048 -nodes";
  await writeFile(join(folder, "openssl.cnf"), EXTENSIONS);
  await openssl(
    folder,
    `${request} -x509 -days 30 -extensions ca -subj /CN=repcast-test-ca -keyout ca.key -out ca.crt`,
  );

  async function issue(role: string, commonName: string): Promise<Certificates> {
    await openssl(folder, `${request} -subj /CN=${commonName} -keyout ${role}.key -out ${role}.csr`);
    const signer = `-CA ca.crt -CAkey ca.key -set_serial 0x${randomBytes(8).toString("hex")} -days 30`;
    await openssl(
      folder,
      `x509 -req -in ${role}.csr ${signer} -extfile openssl.cnf -extensions ${role} -out ${role}.crt`,
    );
    const key = join(folder, `${role}.key`);
    await chmod(key, 0o600);
    return { ca: join(folder, "ca.crt"), cert: join(folder, `${role}.crt`), key };
  }

  return { server: await issue("server", "localhost"), client: await issue("client", user) };
}
