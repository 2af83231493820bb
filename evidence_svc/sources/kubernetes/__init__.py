"""Reads a Kubernetes cluster: what kubectl and systemctl printed, manifests, or the API itself."""
