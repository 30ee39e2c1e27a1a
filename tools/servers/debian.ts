import { existsSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { messageOf, RepcastError } from "../../src/model/errors.js";
import { cached } from "./cache.js";
import { findOnPath, run } from "./process.js";

export interface Unpacked {
  /** Stands for `/` in the packages' paths. */
  readonly root: string;
  /** The folders of the libraries that were unpacked. */
  readonly libraries: readonly string[];
  /** Lets the programs find those libraries. */
  readonly env: NodeJS.ProcessEnv;
}

/** Unpacks Debian's packages into the cache, with whatever they need and the machine lacks. Needs no root. */
export async function unpackDebian(packages: readonly string[], remedy: string): Promise<Unpacked> {
  const names = packages.join(" and ");
  const hasApt = (await findOnPath("apt-get")) !== undefined;
  const root = await cached({
    name: `debian-${packages.join("-")}`,
    description: `${names} from Debian`,
    installer: "apt",
    install: (folder: string): Promise<void> =>
      unpack(packages, folder).catch((error: unknown) => {
        const cause = hasApt ? messageOf(error).replace(/\.$/, "") : "this machine has no apt-get";
        throw new RepcastError("setup", `${names} could not be fetched from Debian: ${cause}`, remedy);
      }),
  });
  const libraries = await libraryFolders(root);
  const path = [...libraries, process.env.LD_LIBRARY_PATH].filter(Boolean).join(delimiter);
  return { root, libraries, env: { LD_LIBRARY_PATH: path } };
}

async function unpack(packages: readonly string[], root: string): Promise<void> {
  const work = join(root, "apt");
  for (const folder of ["lists", "archives"]) await mkdir(join(work, folder, "partial"), { recursive: true });
  await writeFile(join(work, "apt.conf"), aptConfiguration(work));
  const apt = (...args: string[]): Promise<string> =>
    run({ program: "apt-get", args: ["-q", "-c", "apt.conf", ...args], cwd: work, env: { LC_ALL: "C" } });

  // One broken source fails the update, though the others may have all that is needed.
  const updateFailure = await apt("update").then(
    () => undefined,
    (error: unknown) => error,
  );
  const plan = await apt("install", "--simulate", "--no-install-recommends", ...packages).catch((error: unknown) => {
    throw updateFailure ?? error;
  });
  const missing = plan.match(/(?<=^Inst )\S+/gm) ?? [];
  await apt("download", ...new Set([...packages, ...missing]));
  for (const file of await readdir(work)) {
    if (file.endsWith(".deb")) await run({ program: "dpkg", args: ["-x", join(work, file), root] });
  }
  await rm(work, { recursive: true });
}

/** The machine's own lists may be absent or stale, and its hooks would act on the machine. */
function aptConfiguration(work: string): string {
  return `Dir::State::Lists "${join(work, "lists")}";
Dir::Cache "${work}";
Debug::NoLocking "true";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`;
}

async function libraryFolders(root: string): Promise<string[]> {
  const folders: string[] = [];
  for (const parent of [join(root, "usr", "lib"), join(root, "lib")].filter(existsSync)) {
    const architectures = (await readdir(parent)).filter((name) => name.includes("-linux-"));
    folders.push(...architectures.map((name) => join(parent, name)));
  }
  return folders;
}
