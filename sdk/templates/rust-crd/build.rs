fn main() {
    davit_build::generate(&["crd.yaml"], &["v1/ConfigMap:metadata.labels,data"]);
}
