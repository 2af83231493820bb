# Rootward in one pod, reading its own cluster. docs/kubernetes.md says what to set in an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rootward
resources: [namespace.yaml, rights.yaml, server.yaml]
configMapGenerator:
  - name: rootward-sources
    files: [sources.toml]
