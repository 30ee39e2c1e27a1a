import { test } from "vitest";
import { IS_FULL_RUN } from "./matrix.js";

/** A test that only `npm run test:all` runs, in a file whose others CI has time for. */
export const slowTest = test.runIf(IS_FULL_RUN);
