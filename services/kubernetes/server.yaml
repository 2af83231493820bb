apiVersion: apps/v1
kind: Deployment
metadata:
  name: rootward
spec:
  # The cases are in SQLite, which takes one writer.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rootward}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rootward}
    spec:
      serviceAccountName: rootward
      # Otherwise the Service below would set ROOTWARD_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rootward
          image: rootward
          args:
            - serve
            - --host=0.0.0.0
            - --port=50051
            - --http-port=8080
            - --access-file=/access/access.toml
            - --sources-config=/config/sources.toml
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          readinessProbe:
            grpc: {port: 50051}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: access, mountPath: /access, readOnly: true}
            - {name: sources, mountPath: /config, readOnly: true}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: rootward}}
        - {name: scratch, emptyDir: {}}
        - {name: access, secret: {secretName: rootward-access}}
        - {name: sources, configMap: {name: rootward-sources}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rootward
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: rootward
spec:
  selector: {app.kubernetes.io/name: rootward}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8080, targetPort: http}
