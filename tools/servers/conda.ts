import { join } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { cached, cacheFolder } from "./cache.js";
import { findOnPath, run } from "./process.js";

/** The prefix that holds a conda-forge package, such as `postgresql=18`. `otherwise` tells how to do without. */
export async function condaPrefix(spec: string, otherwise: string): Promise<string> {
  const folder = await cached({
    name: spec.replace(/\W+/g, "-"),
    description: `${spec} from conda-forge`,
    installer: "conda",
    async install(folder: string): Promise<void> {
      const micromamba = await findOnPath("micromamba");
      if (!micromamba) {
        throw new RepcastError(
          "setup",
          `${spec} is missing, and so is micromamba, which would install it`,
          `Put micromamba on PATH (\`brew install micromamba\`, \`conda install -c conda-forge micromamba\`), or ${otherwise}.`,
        );
      }
      await run({
        program: micromamba,
        args: ["create", "-qy", "-p", join(folder, "env"), "--override-channels", "-c", "conda-forge", spec],
        env: { MAMBA_ROOT_PREFIX: join(cacheFolder(), "micromamba") },
      });
    },
  });
  return join(folder, "env");
}
