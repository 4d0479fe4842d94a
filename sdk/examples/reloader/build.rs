fn main() {
    let deployment = "apps/v1/Deployment:metadata.annotations,spec.template.metadata.annotations,\
        spec.template.spec.volumes,spec.template.spec.containers,spec.template.spec.initContainers";
    davit_build::generate(&[], &[deployment, "v1/ConfigMap:data,binaryData", "v1/Secret:data"]);
}
