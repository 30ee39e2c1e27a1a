import { type TextDecoder, utf8 } from "./charsets.js";
import { columnContent } from "./compression.js";
import { undecodable, type ValueReader } from "./fields.js";

export const hexText: TextDecoder = (buffer, start, end) => buffer.toString("hex", start, end);

/** A value behind its length. */
export function prefixedReader(lengthBytes: number, decode: TextDecoder, maxBytes = 2 ** 32): ValueReader {
  if (lengthBytes < 1 || lengthBytes > 4) throw undecodable(`a length has ${lengthBytes} bytes`);
  return (fields) => {
    const start = fields.skip(fields.uint(lengthBytes));
    if (fields.at - start > maxBytes) throw undecodable("a value is longer than its column");
    return decode === utf8 ? fields.utf8From(start) : decode(fields.buffer, start, fields.at);
  };
}

export const boundedReader = (maxBytes: number, decode: TextDecoder): ValueReader =>
  prefixedReader(maxBytes > 255 ? 2 : 1, decode, maxBytes);

/** The log leaves out the zero bytes at the end of a BINARY value. */
export function paddedReader(bytes: number, format: (hex: string) => string = (hex) => hex): ValueReader {
  return boundedReader(bytes, (buffer, start, end) => format(hexText(buffer, start, end).padEnd(2 * bytes, "0")));
}

export function decompressing(decode: TextDecoder): TextDecoder {
  return (buffer, start, end) => {
    const content = columnContent(buffer.subarray(start, end));
    return decode(content, 0, content.length);
  };
}

export function enumReader(bytes: number, labels: readonly string[]): ValueReader {
  if (bytes !== 1 && bytes !== 2) throw undecodable(`an enum has ${bytes} bytes`);
  // Outside strict mode, a value that is no label is stored as 0.
  const texts = ["", ...labels];
  return (fields) => {
    const text = texts[fields.uint(bytes)];
    if (text === undefined) throw undecodable("an enum's value has no label");
    return text;
  };
}

export function setReader(bytes: number, labels: readonly string[]): ValueReader {
  if (bytes < 1 || bytes > 8) throw undecodable(`a set has ${bytes} bytes`);
  return (fields) => {
    let text = "";
    for (let first = 0; first < 8 * bytes; first += 8) {
      for (let bits = fields.uint(1), index = first; bits > 0; bits >>= 1, index++) {
        if ((bits & 1) === 0) continue;
        const label = labels[index];
        if (label === undefined) throw undecodable("a set's member has no label");
        text = text ? `${text},${label}` : label;
      }
    }
    return text;
  };
}
