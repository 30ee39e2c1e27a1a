import { createHash } from "node:crypto";
import { readdir, realpath, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { cached } from "./cache.js";
import { condaPrefix } from "./conda.js";
import { type Command, findOnPath, run } from "./process.js";

const OLDEST_JAVA = 17;
const COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";

/** Sends a Java server's log to standard error. */
export const JAVA_LOGGING: readonly string[] = ["org.slf4j:slf4j-api:2.0.20", "org.slf4j:slf4j-simple:2.0.20"];

/** A small heap and only the quick compiler, for a quick start on few cores. */
const QUICK_START: readonly string[] = ["-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];

export interface JavaOptions {
  /** In place of the flags for a quick start. */
  readonly jvmFlags?: readonly string[];
}

let java: Promise<string> | undefined;

/** The `java` of a JDK, which can run a source file. */
export function javaProgram(): Promise<string> {
  java ??= findJava();
  return java;
}

async function findJava(): Promise<string> {
  const program = await findOnPath("java");
  // macOS has a `java` that only says that Java is missing.
  const modules = program ? await run({ program, args: ["--list-modules"] }).catch(() => "") : "";
  if (program && Number(/^jdk\.compiler@(\d+)/m.exec(modules)?.[1]) >= OLDEST_JAVA) return program;
  const otherwise = `install a JDK, ${OLDEST_JAVA} or later: \`apt-get install default-jdk-headless\``;
  return join(await condaPrefix("openjdk", otherwise), "bin", "java");
}

async function mavenProgram(): Promise<string> {
  return (await findOnPath("mvn")) ?? join(await condaPrefix("maven", "run `apt-get install maven`"), "bin", "mvn");
}

/** A class path with these `group:artifact:version` coordinates and all that they need at run time. */
export async function mavenClasspath(coordinates: readonly string[]): Promise<string> {
  const pom = pomFor(coordinates);
  const folder = await cached({
    name: `jars-${createHash("sha256").update(pom).digest("hex").slice(0, 12)}`,
    description: `${coordinates[0]} from Maven Central`,
    installer: "maven",
    async install(folder: string): Promise<void> {
      await writeFile(join(folder, "pom.xml"), pom);
      await run({
        program: await mavenProgram(),
        args: ["-B", "-q", COPY_DEPENDENCIES, "-DincludeScope=runtime", "-DoutputDirectory=jars"],
        cwd: folder,
        env: { JAVA_HOME: process.env.JAVA_HOME || dirname(dirname(await realpath(await javaProgram()))) },
      });
    },
  });
  const jars = await readdir(join(folder, "jars"));
  return jars.map((jar) => join(folder, "jars", jar)).join(delimiter);
}

function pomFor(coordinates: readonly string[]): string {
  const dependencies = coordinates.map((coordinate) => {
    const [group, artifact, version] = coordinate.split(":");
    if (!version) throw new RepcastError("configuration", `${coordinate} is not group:artifact:version`);
    return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion>
<groupId>repcast</groupId><artifactId>classpath</artifactId><version>0</version>
<dependencies>${dependencies.join("\n")}</dependencies></project>\n`;
}

export async function javaCommand(
  classpath: string,
  args: readonly string[],
  jvmFlags: readonly string[] = QUICK_START,
): Promise<Command> {
  return {
    program: await javaProgram(),
    args: [...jvmFlags, "-XX:-UsePerfData", ...args],
    env: { CLASSPATH: classpath },
  };
}
