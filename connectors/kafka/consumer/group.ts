import { Broker } from "../broker.js";
import type { Cluster } from "../cluster.js";
import { brokerError } from "../errors.js";
import { MemberAssignment, MemberMetadata } from "../kafkajs.js";
import { ErrorCode, GROUP_COORDINATOR, type JoinedMember } from "../protocol.js";
import type { Access } from "../settings.js";
import type { Offsets } from "./offsets.js";

/** Kafka's default for `group.min.session.timeout.ms`. */
export const LEAST_SESSION_MS = 6000;
/** In sessions: how long the group waits for a member to deliver what it holds. */
const REBALANCE_SESSIONS = 2;
const NO_GENERATION = -1;
const STRATEGY = "repcast-roundrobin";
const NOT_READY: readonly number[] = [
  ErrorCode.coordinatorLoading,
  ErrorCode.coordinatorNotAvailable,
  ErrorCode.notCoordinator,
];

export interface GroupSettings {
  readonly cluster: Cluster;
  readonly access: Access;
  readonly groupId: string;
  readonly topic: string;
  readonly sessionMs: number;
  partitionCountOf(topic: string): Promise<number>;
}

/** A consumer group's coordinator. Offsets can be committed there without joining. */
export class Group {
  readonly sessionMs: number;
  private broker?: Broker;
  private memberId = "";
  private generation = NO_GENERATION;

  constructor(private readonly settings: GroupSettings) {
    this.sessionMs = Math.max(settings.sessionMs, LEAST_SESSION_MS);
  }

  /** It has a connection of its own, since a join is answered only when all have joined. */
  async connect(): Promise<void> {
    const { cluster, access, groupId } = this.settings;
    const { coordinator } = await this.whenReady("find", async () =>
      (await cluster.anyBroker()).call("GroupCoordinator", { groupId, coordinatorType: GROUP_COORDINATOR }),
    );
    this.broker = new Broker(coordinator, access, (REBALANCE_SESSIONS + 1) * this.sessionMs);
    await this.broker.open();
  }

  /** Gives up this member's partitions, and returns those that it has next. */
  async join(): Promise<number[]> {
    const { groupId, topic } = this.settings;
    const metadata = MemberMetadata.encode({ version: 0, topics: [topic], userData: Buffer.alloc(0) });
    const timeouts = { sessionTimeout: this.sessionMs, rebalanceTimeout: REBALANCE_SESSIONS * this.sessionMs };
    for (;;) {
      const question = {
        groupId,
        memberId: this.memberId,
        ...timeouts,
        protocolType: "consumer" as const,
        groupProtocols: [{ name: STRATEGY, metadata }],
      };
      const joined = await this.whenReady("join", () => this.coordinator.call("JoinGroup", question), [
        ErrorCode.memberIdRequired,
        ErrorCode.rebalancing,
      ]);
      const { errorCode, generationId, leaderId, members } = joined;
      this.memberId = joined.memberId || this.memberId;
      if (errorCode !== ErrorCode.none) continue;
      const { memberId } = this;
      const groupAssignment = memberId === leaderId ? await this.assign(members) : [];
      const synced = await this.coordinator.call("SyncGroup", { groupId, memberId, generationId, groupAssignment });
      if (synced.errorCode === ErrorCode.rebalancing) continue;
      this.require("join", synced.errorCode);
      this.generation = generationId;
      return MemberAssignment.decode(synced.memberAssignment)?.assignment[topic] ?? [];
    }
  }

  /** False once the group wants to share the partitions out again. They are still this member's until it joins. */
  async heartbeat(): Promise<boolean> {
    const { errorCode } = await this.coordinator.call("Heartbeat", {
      ...this.member,
      groupGenerationId: this.generation,
    });
    if (errorCode !== ErrorCode.rebalancing) this.require("keep this agent in", errorCode);
    return errorCode === ErrorCode.none;
  }

  /** Only those that have one. */
  async committed(partitions: readonly number[]): Promise<Offsets> {
    const { groupId, topic } = this.settings;
    const topics = [{ topic, partitions: partitions.map((partition) => ({ partition })) }];
    const { responses } = await this.whenReady("give the offsets of", () =>
      this.coordinator.call("OffsetFetch", { groupId, topics }),
    );
    const answers = responses[0]?.partitions ?? [];
    for (const { errorCode } of answers) this.require("give the offsets of", errorCode);
    return new Map(
      answers.filter(({ offset }) => Number(offset) >= 0).map(({ partition, offset }) => [partition, Number(offset)]),
    );
  }

  async commit(offsets: Offsets): Promise<void> {
    if (offsets.size === 0) return;
    const topics = [
      { topic: this.settings.topic, partitions: [...offsets].map(([partition, offset]) => ({ partition, offset })) },
    ];
    const { responses } = await this.coordinator.call("OffsetCommit", {
      ...this.member,
      groupGenerationId: this.generation,
      topics,
    });
    for (const { errorCode } of responses[0]?.partitions ?? []) this.require("take the offsets of", errorCode);
  }

  async leave(): Promise<void> {
    if (this.memberId) await this.coordinator.call("LeaveGroup", this.member);
  }

  close(): void {
    this.broker?.close();
  }

  private get coordinator(): Broker {
    return this.broker as Broker;
  }

  private get member(): { groupId: string; memberId: string } {
    return { groupId: this.settings.groupId, memberId: this.memberId };
  }

  private require(action: string, errorCode: number): void {
    if (errorCode !== ErrorCode.none) throw brokerError(`${action} the group ${this.settings.groupId}`, errorCode);
  }

  /** A cluster makes its topic of offsets when the first group asks for it. */
  private async whenReady<Answer extends { errorCode: number }>(
    action: string,
    ask: () => Promise<Answer>,
    expected: readonly number[] = [],
  ): Promise<Answer> {
    const { cluster, groupId } = this.settings;
    const answer = await cluster.waitFor(`the group ${groupId}`, () =>
      ask().then((one) => (NOT_READY.includes(one.errorCode) ? undefined : one)),
    );
    if (!expected.includes(answer.errorCode)) this.require(action, answer.errorCode);
    return answer;
  }

  private async assign(members: readonly JoinedMember[]): Promise<{ memberId: string; memberAssignment: Buffer }[]> {
    const topicOf = ({ memberMetadata }: JoinedMember): string =>
      MemberMetadata.decode(memberMetadata)?.topics[0] ?? "";
    const ordered = members.toSorted((a, b) => (a.memberId < b.memberId ? -1 : 1));
    const shares = [...new Set(members.map(topicOf))].map(async (topic) => {
      const readers = ordered.filter((member) => topicOf(member) === topic);
      const partitions = Array.from({ length: await this.settings.partitionCountOf(topic) }, (_, index) => index);
      return readers.map(({ memberId }, place) => {
        const assignment = { [topic]: partitions.filter((partition) => partition % readers.length === place) };
        return {
          memberId,
          memberAssignment: MemberAssignment.encode({ version: 0, assignment, userData: Buffer.alloc(0) }),
        };
      });
    });
    return (await Promise.all(shares)).flat();
  }
}
