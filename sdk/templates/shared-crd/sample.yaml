apiVersion: my-plugin.example.com/v1
kind: Greeting
metadata: {name: sample}
spec: {recipient: world}
