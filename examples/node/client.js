// Runs one selection with simulated voters, using nothing of the project but its proto file.
// Usage: node client.js [HOST:PORT] [path/to/topk.proto]

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [
  address = "127.0.0.1:50051",
  proto = fileURLToPath(new URL("../../proto/pairwise_topk/v1/topk.proto", import.meta.url)),
] = process.argv.slice(2);

const definition = protoLoader.loadSync(proto, { defaults: true, enums: String, longs: Number });
const { TopKService } = grpc.loadPackageDefinition(definition).pairwise_topk.v1;

// Every call is safe to send again, so gRPC itself may retry.
const retryPolicy = {
  maxAttempts: 5,
  initialBackoff: "0.2s",
  maxBackoff: "2s",
  backoffMultiplier: 2,
  retryableStatusCodes: ["UNAVAILABLE"],
};
const service = new TopKService(address, grpc.credentials.createInsecure(), {
  "grpc.service_config": JSON.stringify({
    loadBalancingConfig: [{ round_robin: {} }],
    methodConfig: [{ name: [{ service: "pairwise_topk.v1.TopKService" }], timeout: "60s", retryPolicy }],
  }),
});

const metadata = new grpc.Metadata();
if (process.env.TOPK_TOKEN) metadata.set("authorization", `Bearer ${process.env.TOPK_TOKEN}`);
const call = (method, request) => promisify(service[method]).call(service, request, metadata);

const appeal = { mango: 16, lemon: 8, cherry: 1, coffee: 0.7, mint: 0.5, melon: 0.2 };

function simulatedVote({ id, left, right }) {
  const leftWins = Math.random() < appeal[left] / (appeal[left] + appeal[right]);
  return { promptId: id, choice: leftWins ? "CHOICE_LEFT" : "CHOICE_RIGHT" };
}

try {
  let { selection } = await call("CreateSelection", {
    requestId: randomUUID(),
    items: Object.keys(appeal).map((id) => ({ id })),
    settings: { k: 2 },
  });
  const selectionId = selection.id;
  while (selection.state !== "STATE_DONE") {
    const { prompts, retryAfter } = await call("GetPrompts", { selectionId, count: 1000 });
    if (prompts.length) await call("SendVotes", { votes: prompts.map(simulatedVote) });
    else if (retryAfter) await sleep(retryAfter.seconds * 1e3 + retryAfter.nanos / 1e6);
    ({ selection } = await call("GetSelection", { selectionId }));
  }
  const { topK, certified, votes, claim } = selection.result;
  console.log(JSON.stringify({ topK, certified, votes, claim }, null, 2));
} catch (error) {
  console.error(error.message, ...(error.metadata?.get("topk-reason") ?? []));
  process.exitCode = 1;
} finally {
  service.close();
}
