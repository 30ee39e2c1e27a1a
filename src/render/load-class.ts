import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import type { Naming } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import { OPERATIONS } from "../model/change.js";
import { RepcastError, within } from "../model/errors.js";
import type { Located } from "../select/selection.js";
import { parseTablePattern } from "../select/table-pattern.js";
import { displayPath, readTextFile } from "../yaml/text-file.js";
import { YamlFile } from "../yaml/yaml-file.js";
import type { FunctionStringClass, Layer } from "./function-string-class.js";
import { syntaxFor } from "./syntax/content-type.js";

const BUILT_IN_FOLDER = fileURLToPath(new URL("function-strings", import.meta.resolve("#package.json")));
const CHANGE_TEMPLATES = [...OPERATIONS, "snapshot"];
const CLASS_TEMPLATES = [...CHANGE_TEMPLATES, "begin", "commit"];

const classSchema = z.strictObject({
  extends: z.string().optional(),
  contentType: z
    .string()
    .refine(syntaxFor, "must be a type that Repcast can escape: one of XML or JSON, text/csv or text/plain")
    .optional(),
  separator: z.string().optional(),
});

const visibleEntries = (folder: string): string[] => readdirSync(folder).filter((name) => !name.startsWith("."));
const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
const subfolders = (folder: string): string[] => visibleEntries(folder).filter((name) => isFolder(join(folder, name)));

function readTemplates(folder: string, allowed: readonly string[]): Layer["templates"] {
  const files = visibleEntries(folder).filter((file) => /\.(hbs|hbs\.txt|handlebars)$/i.test(file));
  const templates = files.map((file) => {
    const origin = displayPath(join(folder, file));
    const name = (file.startsWith("_") ? file : file.toLowerCase()).replace(/\.hbs$/i, "");
    if (!name.startsWith("_") && !allowed.includes(name)) {
      const names = allowed.map((template) => `${template}.hbs`);
      const remedy = `${suggest(file, names)} A partial's name starts with _.`;
      throw new RepcastError("configuration", `${origin} is not a template that this folder can hold`, remedy);
    }
    // Editors end files with line breaks, which are not meant to be sent.
    return [name, { text: readTextFile(join(folder, file)).replace(/\n+$/, ""), origin }] as const;
  });
  return Object.fromEntries(templates);
}

function readLayers(folder: string, naming: Naming): Layer[] {
  const overrides = subfolders(folder).map((name): Layer => {
    const path = join(folder, name);
    // A folder is named exactly as its table is, so that no quotes are needed in a file name.
    const table = within(displayPath(path), () => parseTablePattern(name, { ...naming, foldsCase: false }));
    return { folder: displayPath(path), table, templates: readTemplates(path, CHANGE_TEMPLATES) };
  });
  return [...overrides, { folder: displayPath(folder), templates: readTemplates(folder, CLASS_TEMPLATES) }];
}

function findClass({ text, at }: Located, roots: readonly string[], children: readonly string[]): string {
  const classes = roots.flatMap((root) => subfolders(root).map((name) => ({ name, folder: join(root, name) })));
  const candidates = classes.filter(({ name }) => name.toLowerCase() === text.toLowerCase());
  const found = candidates.find(({ folder }) => !children.includes(folder));
  if (found) return found.folder;
  if (candidates.length > 0) {
    throw new RepcastError("configuration", `${at}: the class ${text} extends itself`, "Give it another parent.");
  }
  const hint = roots.length === 1 ? " For classes of your own, set functionStrings to their folder." : "";
  const names = classes.map(({ name }) => name);
  throw new RepcastError(
    "configuration",
    `${at}: there is no function-string class ${text}`,
    suggest(text, names) + hint,
  );
}

function load(name: Located, roots: readonly string[], naming: Naming, children: string[]): FunctionStringClass {
  const folder = findClass(name, roots, children);
  const path = [join(folder, "class.yaml"), join(folder, "class.yml")].find((candidate) => existsSync(candidate));
  const file = path === undefined ? undefined : new YamlFile(path);
  const settings = file?.read(classSchema) ?? {};
  // A user's folder with a built-in's name holds overrides for it.
  const builtIn = join(BUILT_IN_FOLDER, name.text);
  const parentName = settings.extends ?? (folder !== builtIn && isFolder(builtIn) ? name.text : undefined);
  const at = file?.placeOf(["extends"]) ?? name.at;
  const parent = parentName ? load({ text: parentName, at }, roots, naming, [...children, folder]) : undefined;
  return {
    name: name.text,
    contentType: settings.contentType ?? parent?.contentType ?? "application/xml",
    separator: settings.separator ?? parent?.separator ?? "",
    layers: [...readLayers(folder, naming), ...(parent?.layers ?? [])],
  };
}

export function loadClass(name: Located, userFolder: string | undefined, naming: Naming): FunctionStringClass {
  const roots = userFolder === undefined ? [BUILT_IN_FOLDER] : [userFolder, BUILT_IN_FOLDER];
  return load({ ...name, text: name.text.toLowerCase() }, roots, naming, []);
}
