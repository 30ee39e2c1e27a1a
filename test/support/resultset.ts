import { SaxesParser } from "saxes";

export const UNAVAILABLE = Symbol("unavailable");

const columnName = (name: string) =>
  name.replace(/_x([0-9A-F]{4,8})_/g, (_, hex) => String.fromCodePoint(Number.parseInt(hex, 16)));

/** The old and new row of one `resultset` message, as a strict XML parser reads them. */
export function readResultset(body: string) {
  const images = { deleted: new Map(), inserted: new Map() };
  const parser = new SaxesParser({ xmlns: true });
  let text = "";
  parser.on("opentag", () => {
    text = "";
  });
  parser.on("text", (piece) => {
    text += piece;
  });
  parser.on("closetag", ({ name, attributes }) => {
    const [, image, column] = /^(deleted|inserted)\.(.+)$/s.exec(name) ?? [];
    const decoded = attributes.encoding ? Buffer.from(text, "base64").toString() : text;
    const value = attributes.unavailable ? UNAVAILABLE : decoded;
    if (image) images[image].set(columnName(column), attributes["xsi:nil"] ? null : value);
  });
  parser.write(body).close();
  return { old: Object.fromEntries(images.deleted), new: Object.fromEntries(images.inserted) };
}
