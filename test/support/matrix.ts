export const IS_FULL_RUN = Boolean(process.env.TEST_ALL);

/** Rows of a table of servers that only `npm run test:all` runs, since the others take nearly the same paths. */
export const inFullRun = <Row>(...rows: Row[]): Row[] => (IS_FULL_RUN ? rows : []);
