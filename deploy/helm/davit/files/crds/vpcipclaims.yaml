# The claims that vip-release acts on, for a cluster where UCloud's network plugin has not
# installed this CRD. As there, status is written with the object and no field is required.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vpcipclaims.vpc.uk8s.ucloud.cn
  annotations:
    # Deleting the CRD would delete every claim, and so release every address.
    helm.sh/resource-policy: keep
spec:
  group: vpc.uk8s.ucloud.cn
  scope: Namespaced
  names:
    kind: VpcIpClaim
    listKind: VpcIpClaimList
    plural: vpcipclaims
    singular: vpcipclaim
  versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: IP, type: string, jsonPath: .spec.ip}
        - {name: Attached, type: boolean, jsonPath: .status.attached}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Pins a VPC secondary IP to the Pod of the same namespace and name.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                ip: {type: string}
                mask: {type: string}
                gateway: {type: string}
                subnetId: {type: string}
                vpcId: {type: string}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                attached: {type: boolean}
                mac: {type: string}
                zone: {type: string}
                sandboxId: {type: string}
                releaseTime: {type: string, description: Never or a Go duration.}
                lastDetachtime: {type: string, description: "Such as 2025-01-31 23:59:59."}
