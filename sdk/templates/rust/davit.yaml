apiVersion: davit.dev/v1
kind: HostConfig
plugins:
  - name: "my-plugin"
    path: target/debug/libmy_plugin.so # Relative to this file.
