apiVersion: davit.dev/v1
kind: HostConfig
plugins:
  - name: "my-plugin"
    path: build/my-plugin.so # Relative to this file.
