apiVersion: v2
name: pairwise-topk
description: Finds the best k of n items from noisy A/B votes, and says what the votes prove.
type: application
version: 0.1.0
appVersion: "0.1.0"
# gRPC probes are stable from 1.27.
kubeVersion: ">=1.27.0-0"
