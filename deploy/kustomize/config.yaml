# After a change to the plugins, write rbac.yaml again:
#   davit rbac --config config.yaml --namespace davit-system --service-account davit >rbac.yaml
server:
  address: ":8080"
stateDir: /var/lib/davit
onInvalidPlugin: skip
leaderElection:
  name: davit
plugins: []
