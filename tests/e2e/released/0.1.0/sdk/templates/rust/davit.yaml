apiVersion: davit.dev/v1
kind: HostConfig
leaderElection:
  name: "my-plugin" # A Lease of its own, so that it does not stand by for another Davit.
plugins:
  - name: "my-plugin"
    path: target/debug/libmy_plugin.so # Relative to this file.
