fn main() {
    let kinds = [
        "test.davit.dev/v1/Gadget",
        "Slim=test.davit.dev/v1/Gadget:metadata.finalizers,metadata.labels,spec.count,spec.parts.sizes,status",
        "v1/ConfigMap:metadata.labels,data",
        "v1/Pod",
        "Dial1=test.davit.dev/v1/Dial",
        "Dial2=test.davit.dev/v2/Dial",
        "Dial3=test.davit.dev/v3/Dial",
    ];
    davit_build::generate(&["../fixtures/types/gadgets.yaml", "../fixtures/webhooks/dials.yaml"], &kinds);
}
