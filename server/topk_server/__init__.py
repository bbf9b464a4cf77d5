"""The gRPC service, its Redis store, its metrics and its pages."""
