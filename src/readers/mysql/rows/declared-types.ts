const uuidText = (hex: string): string => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
const inet4Text = (hex: string): string => Buffer.from(hex, "hex").join(".");

/** As MariaDB prints it: the first of the longest runs of zeros is left out, even a run of one. */
function inet6Text(hex: string): string {
  const groups = Array.from({ length: 8 }, (_, index) => Number.parseInt(hex.slice(4 * index, 4 * index + 4), 16));
  let [gapStart, gapLength, run] = [0, 0, 0];
  groups.forEach((group, index) => {
    run = group === 0 ? run + 1 : 0;
    if (run > gapLength) [gapStart, gapLength] = [index + 1 - run, run];
  });
  if (gapStart === 0 && gapLength === 6) return `::${inet4Text(hex.slice(24))}`;
  if (gapStart === 0 && gapLength === 5 && groups[5] === 0xffff) return `::ffff:${inet4Text(hex.slice(24))}`;
  const joined = (start: number, end?: number): string =>
    groups
      .slice(start, end)
      .map((group) => group.toString(16))
      .join(":");
  return gapLength === 0 ? joined(0) : `${joined(0, gapStart)}::${joined(gapStart + gapLength)}`;
}

/** MariaDB's types that its log shows as BINARY of so many bytes. */
export const BINARY_ALIASES: ReadonlyMap<string, { readonly bytes: number; format(hex: string): string }> = new Map([
  ["uuid", { bytes: 16, format: uuidText }],
  ["inet4", { bytes: 4, format: inet4Text }],
  ["inet6", { bytes: 16, format: inet6Text }],
]);
