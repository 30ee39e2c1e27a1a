import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { REPCAST } from "../../tools/scratch/project.js";

/** Joins the built command and its libraries into a few files, which start in under half the time. */
export async function bundleCommand() {
  // Within the project, so that it finds the templates and the libraries that are left out.
  const folder = mkdtempSync(fileURLToPath(new URL("../../.bundle-", import.meta.url)));
  await build({
    entryPoints: [REPCAST],
    outdir: folder,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    // Native code, and a library whose own files the connector also loads by path.
    external: ["better-sqlite3", "@node-rs/crc32", "@duckdb/node-api", "kafkajs"],
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  return { command: join(folder, "main.js"), remove: () => rmSync(folder, { recursive: true }) };
}
