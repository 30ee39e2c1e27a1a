/** The next offset to read, by partition. */
export type Offsets = Map<number, number>;

/** Such as `0:120,1:98`. Whatever follows a blank is no part of it. */
export const formatOffsets = (offsets: Offsets): string => [...offsets].map((entry) => entry.join(":")).join();

export const parseOffsets = (position: string): Offsets =>
  new Map(
    [...(position.split(" ")[0] ?? "").matchAll(/(\d+):(\d+)/g)].map(([, partition, offset]) => [
      Number(partition),
      Number(offset),
    ]),
  );
