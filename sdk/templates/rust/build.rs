fn main() {
    davit_build::generate(&[], &["v1/ConfigMap:metadata.annotations,data"]);
}
