import { mysql, mysqlSnapshot, postgres, postgresSnapshot, singleRow, wide } from "./backlogs.js";
import type { Workload } from "./workload.js";

export const WORKLOADS: readonly Workload[] = [postgres, mysql, singleRow, wide, postgresSnapshot, mysqlSnapshot];
