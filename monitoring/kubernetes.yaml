# A GPU server with `gputrack metrics` as its sidecar. The server's image and command stay as they are.
#
# registry.example.com/gputrack stands for an image of your own, made from an unpacked release:
#
#     FROM debian:stable-slim
#     COPY bin/gputrack /usr/local/bin/
#     COPY lib/libgputrack.so /usr/local/lib/
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The sidecar reads the server's files, so both run as one user.
      securityContext: {runAsUser: 1000, runAsGroup: 1000, runAsNonRoot: true}
      volumes:
        - {name: gputrack, emptyDir: {}}
        - {name: reports, emptyDir: {}}
      initContainers:
        - name: install-gputrack
          image: registry.example.com/gputrack
          command: [cp, /usr/local/bin/gputrack, /usr/local/lib/libgputrack.so, /opt/gputrack]
          volumeMounts:
            - {name: gputrack, mountPath: /opt/gputrack}
      containers:
        - name: server
          image: &server-image registry.example.com/server
          env:
            - {name: LD_PRELOAD, value: /opt/gputrack/libgputrack.so}
            - {name: GPUTRACK_OUT, value: /reports}
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: gputrack, mountPath: /opt/gputrack, readOnly: true}
            - {name: reports, mountPath: /reports}
        - name: gputrack-metrics
          # With the server's image, the sidecar has the files that give native stacks their lines.
          image: *server-image
          command: [/opt/gputrack/gputrack, metrics, /reports, --listen, "0.0.0.0:9464"]
          env:
            # CUDA's images set this to `all`, which would give the sidecar every card of the node.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          ports:
            - {name: gputrack, containerPort: 9464}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: gputrack, mountPath: /opt/gputrack, readOnly: true}
            - {name: reports, mountPath: /reports, readOnly: true}
