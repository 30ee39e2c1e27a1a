import type { ChannelModel } from "amqplib";

/** The frame size that was agreed with the broker. amqplib keeps it in a field that it does not declare. */
export function frameSizeOf(model: ChannelModel): number {
  return (model.connection as unknown as { frameMax: number }).frameMax;
}
