import { join } from "node:path";
import { condaPrefix } from "./conda.js";
import { findOnPath } from "./process.js";

/** conda-forge has kcat under its former name. */
export async function kcatProgram(): Promise<string> {
  return (await findOnPath("kcat")) ?? join(await condaPrefix("kafkacat", "run `apt-get install kcat`"), "bin", "kcat");
}
