//! Runs `davit generate` from a build script.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{exit, Command};

/// Writes `api.rs` in `OUT_DIR`, and again whenever a CRD changes. `crds` are files, and `kinds` are
/// as `--kind` takes them. It ends the build script if that fails.
///
/// It runs the `davit` that this crate was installed with, or the one under `DAVIT_PREFIX`.
pub fn generate(crds: &[&str], kinds: &[&str]) {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(4).map(Path::to_path_buf);
    let prefix = env::var_os("DAVIT_PREFIX").map(PathBuf::from).or(installed).unwrap_or_default();
    let program = prefix.join("bin/davit");
    let output = Path::new(&env::var_os("OUT_DIR").expect("this is a build script")).join("api.rs");
    println!("cargo:rerun-if-env-changed=DAVIT_PREFIX");
    println!("cargo:rerun-if-changed={}", program.display());

    let mut command = Command::new(&program);
    command.args(["generate", "--lang", "rust", "-o"]).arg(output);
    for crd in crds {
        println!("cargo:rerun-if-changed={crd}");
        command.args(["--crd", crd]);
    }
    for kind in kinds {
        command.args(["--kind", kind]);
    }
    match command.status() {
        Ok(status) if status.success() => return,
        Ok(_) => {} // It has said why.
        Err(error) => eprintln!("cannot run {}: {error}; set DAVIT_PREFIX", program.display()),
    }
    exit(1);
}
