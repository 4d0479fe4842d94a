fn main() {
    let kinds = [
        "test.davit.dev/v1/Gadget",
        "Slim=test.davit.dev/v1/Gadget:metadata.finalizers,metadata.labels,spec.count,spec.parts.sizes,status",
        "v1/ConfigMap:metadata.labels,data",
        "v1/Pod",
    ];
    davit_build::generate(&["../fixtures/types/gadgets.yaml"], &kinds);
}
