import { readFileSync } from "node:fs";
import { SaxesParser } from "saxes";
import { memoryPages, validateXML } from "xmllint-wasm";

export interface XmlElement {
  name: string;
  attributes: Record<string, string>;
  children: XmlElement[];
  /** Its own text and CDATA, without its children's. */
  text: string;
}

/** Throws unless the text is one well-formed document whose prefixes are all declared. */
export function parseXml(xml: string): XmlElement {
  const open: XmlElement[] = [{ name: "", attributes: {}, children: [], text: "" }];
  const current = () => open.at(-1) as XmlElement;
  const parser = new SaxesParser({ xmlns: true });
  parser.on("opentag", (tag) => {
    const attributes = Object.fromEntries(Object.values(tag.attributes).map(({ name, value }) => [name, value]));
    const element = { name: tag.name, attributes, children: [], text: "" };
    current().children.push(element);
    open.push(element);
  });
  for (const event of ["text", "cdata"] as const) {
    parser.on(event, (text) => {
      current().text += text;
    });
  }
  parser.on("closetag", () => open.pop());
  parser.write(xml).close();
  return current().children[0] as XmlElement;
}

type Format = "resultset" | "dbstream";

const BODIES_PER_RUN = 400;
const FORMS = ["text", "null", "unavailable", "base64"];

const escaped = (text: string) => text.replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The elements whose children a format's schema has to skip, and the types that it declares for those children. */
const SKIPPED = {
  resultset: {
    suffix: "Column",
    nameType: 'type="columnName"',
    identity: "tag",
    parents: (root: XmlElement) => root.children.filter(({ name }) => name === "row"),
    isNull: (nil?: string) => nil === "true",
  },
  dbstream: {
    suffix: "Cell",
    nameType: 'type="xs:string" fixed="cell"',
    identity: "*/@name",
    parents: (root: XmlElement) => root.children.flatMap(({ children }) => children).flatMap((op) => op.children),
    isNull: (nil?: string) => nil === "true" || nil === "false",
  },
};

function schemaForSkipped(format: Format): string {
  const { suffix, nameType, identity } = SKIPPED[format];
  const forms = FORMS.map((form) => `<xs:element name="${form}" type="${form}${suffix}"/>`).join("");
  return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:include schemaLocation="format.xsd"/>
    <xs:element name="skipped"><xs:complexType><xs:sequence>
      <xs:element name="parent" minOccurs="0" maxOccurs="unbounded">
        <xs:complexType><xs:sequence><xs:element name="child" minOccurs="0" maxOccurs="unbounded">
          <xs:complexType><xs:sequence>
            <xs:element name="tag" ${nameType}/><xs:choice>${forms}</xs:choice>
          </xs:sequence></xs:complexType>
        </xs:element></xs:sequence></xs:complexType>
        <xs:unique name="column"><xs:selector xpath="child"/><xs:field xpath="${identity}"/></xs:unique>
      </xs:element>
    </xs:sequence></xs:complexType></xs:element></xs:schema>`;
}

/** The element under the name of the form that its attributes claim, so that a declaration applies to it. */
function declared(format: Format, { name, attributes, children, text }: XmlElement): string {
  const { "xsi:nil": nil, ...others } = attributes;
  const isNull = SKIPPED[format].isNull(nil);
  const form = isNull ? "null" : "unavailable" in others ? "unavailable" : "encoding" in others ? "base64" : "text";
  const kept = Object.entries(isNull ? others : attributes).map(
    ([key, value]) => ` ${key.replace(":", "-")}="${escaped(value)}"`,
  );
  const content = escaped(text) + "<nested/>".repeat(children.length);
  return `<child><tag>${name}</tag><${form}${kept.join("")}>${content}</${form}></child>`;
}

function skippedParts(format: Format, root: XmlElement): string {
  const parents = SKIPPED[format]
    .parents(root)
    .map(({ children }) => `<parent>${children.map((child) => declared(format, child)).join("")}</parent>`);
  return `<skipped>${parents.join("")}</skipped>`;
}

async function lint(schema: string, shipped: string, documents: [index: number, xml: string][]): Promise<string[]> {
  if (documents.length === 0) return [];
  const { valid, errors, rawOutput } = await validateXML({
    xml: documents.map(([index, contents]) => ({ fileName: `body-${index}.xml`, contents })),
    schema,
    preload: { fileName: "format.xsd", contents: shipped },
    maxMemoryPages: memoryPages.GiB,
    modifyArguments: (args) => ["--huge", ...args],
  });
  if (valid) return [];
  const located = errors.filter(({ loc }) => loc).map(({ rawMessage }) => rawMessage);
  return located.length > 0 ? located : [rawOutput];
}

/** What is wrong with the bodies, by the shipped schema and by its types for the elements that it skips. */
export async function validateXml(format: Format, bodies: string[]): Promise<string[]> {
  const shipped = readFileSync(new URL(`../../schemas/${format}.xsd`, import.meta.url), "utf8");
  const errors: string[] = [];
  for (let start = 0; start < bodies.length; start += BODIES_PER_RUN) {
    const documents: [number, string][] = [];
    const parts: [number, string][] = [];
    bodies.slice(start, start + BODIES_PER_RUN).forEach((body, offset) => {
      try {
        parts.push([start + offset, skippedParts(format, parseXml(body))]);
        documents.push([start + offset, body]);
      } catch (error) {
        errors.push(`body-${start + offset}.xml:${(error as Error).message}`);
      }
    });
    const found = await Promise.all([
      lint(shipped, shipped, documents),
      lint(schemaForSkipped(format), shipped, parts),
    ]);
    errors.push(...found.flat());
  }
  return errors;
}
