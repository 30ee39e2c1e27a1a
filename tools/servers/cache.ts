import { existsSync } from "node:fs";
import { chmod, mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, RepcastError } from "../../src/model/errors.js";
import { withLock } from "./lock.js";
import { isRoot, progress } from "./process.js";

export function cacheFolder(): string {
  if (process.env.REPCAST_CACHE) return resolve(process.env.REPCAST_CACHE);
  // Root runs PostgreSQL as another user, who cannot see into root's home.
  return join(isRoot ? "/var/cache" : process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "repcast");
}

export interface Installation {
  /** Names the folder, so it differs whenever the content does. */
  readonly name: string;
  readonly description: string;
  /** Installations by one installer take turns, since they share its downloads. */
  readonly installer: string;
  install(folder: string): Promise<void>;
}

/** The folder of an installation, which is made on first use. */
export async function cached(installation: Installation): Promise<string> {
  const cache = cacheFolder();
  const link = join(cache, installation.name);
  if (!existsSync(link)) {
    await mkdir(cache, { recursive: true }).catch((error: unknown) => {
      throw new RepcastError("setup", messageOf(error), "Set REPCAST_CACHE to a folder that you can write to.");
    });
    await withLock(join(cache, `${installation.installer}.lock`), async () => {
      if (!existsSync(link)) await installAt(link, installation);
    });
  }
  return realpath(link);
}

/** The link comes last, so half an installation is never used. A rename would break the paths that conda embeds. */
async function installAt(link: string, { description, install }: Installation): Promise<void> {
  progress(`Installing ${description} in ${cacheFolder()} (first use only)`);
  const folder = await mkdtemp(`${link}.`);
  try {
    await chmod(folder, 0o755);
    await install(folder);
    await rm(link, { force: true });
    await symlink(folder, link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}
