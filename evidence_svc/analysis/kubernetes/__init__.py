"""Finds what is wrong in a Kubernetes cluster, by following the life of each workload to its first failing step."""
