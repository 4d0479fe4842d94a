# The chart's default installation as plain manifests: kubectl apply -k deploy/kustomize
#
# Each object states its namespace. An overlay's `namespace:` also moves the Roles that plugins need
# in other namespaces; docs/install.md shows how to keep those in place.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac.yaml
  - workload.yaml
images:
  - name: davit
    newName: davit
    newTag: 0.1.0
configMapGenerator:
  - name: davit
    namespace: davit-system
    files: [config.yaml]
    options:
      # With a fixed name, a change is reloaded and restarts nothing.
      disableNameSuffixHash: true
labels:
  - pairs:
      app.kubernetes.io/name: davit
      app.kubernetes.io/instance: davit
