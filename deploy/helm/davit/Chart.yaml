apiVersion: v2
name: davit
description: A Kubernetes controller manager that loads its reconcilers as plugins
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
