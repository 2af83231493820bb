"""What every service needs to be served: gRPC with health and reflection, metrics, and a database."""
